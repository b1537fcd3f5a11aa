"""What it costs to join a running process: while it is attached, after detach, and the pause."""

from __future__ import annotations

import importlib.util
import math
import statistics
import subprocess
import sys
import time
from collections.abc import Sequence

from figures import FINE_RATIO, NS, SECONDS, Sample, Unavailable, require, show
from rig import HERE, Rig, recorded_bytes
from turns import (
    BRIEF_TURNS,
    Environment,
    Pace,
    Results,
    Side,
    Worker,
    environment,
    strings,
    take_turns,
    warm_workers,
)

JOINED = [f"joined {number}" for number in range(5)]
CONTROLS = [f"control {number}" for number in range(5)]
STUDENTS_T = 2.306  # for 95% and two groups of five

Speeds = dict[str, float]


def middle_mean(values: Sequence[float]) -> float:
    """The mean of the middle half ignores stalls as the median does, and is steadier."""
    quarter = len(values) // 4
    return statistics.fmean(sorted(values)[quarter : len(values) - quarter])


def speeds_in(results: Results) -> Speeds:
    """The logarithm of each process's time, less what the machine did to its whole round."""
    logs = {name: [math.log(ns) for ns in results[name]] for name in JOINED + CONTROLS}
    rounds = [middle_mean(times) for times in zip(*logs.values())]
    return {
        name: middle_mean([own - usual for own, usual in zip(times, rounds)])
        for name, times in logs.items()
    }


def show_change(label: str, before: Speeds, after: Speeds, limit: float | None) -> None:
    """A process's speed also drifts, which more rounds do not cancel. So the interval comes from
    how much the processes disagree."""
    joined, controls = ([after[one] - before[one] for one in group] for group in (JOINED, CONTROLS))
    change = statistics.fmean(joined) - statistics.fmean(controls)
    variance = (statistics.variance(joined) + statistics.variance(controls)) / len(JOINED)
    low, ratio, high = (
        math.exp(change + side * STUDENTS_T * math.sqrt(variance)) for side in (-1, 0, 1)
    )
    text = f"{FINE_RATIO} (95% interval {FINE_RATIO} to {FINE_RATIO})".format(ratio, low, high)
    verdict = ""
    if limit is not None:
        outcome = "met" if high <= limit else "MISSED" if low > limit else "undecided"
        verdict = f"target {FINE_RATIO.format(limit)}: {outcome}"
    print(f"  {label:<42} {text:<44} {verdict}".rstrip(), flush=True)


def warm_up_again(workers: list[Worker], pace: Pace) -> None:
    """The tracer looks at the tensors in the first steps that it sees."""
    for worker in workers:
        worker.ask(pace.warm_up)
    for worker in workers:
        worker.answer()


def compare(
    rig: Rig, command: Sequence[object], env: Environment, pace: Pace, limits: dict[str, float]
) -> None:
    """Identical processes differ in speed, so each is set against its own untraced speed. Half of
    them are never attached, and show what time alone changes."""
    sides = {name: Side(command, env, copies=1) for name in JOINED + CONTROLS}
    recordings = rig.new_folder()
    with warm_workers(sides, pace, rig.folder) as workers:
        pids = [worker.process.pid for worker in workers if worker.name in JOINED]
        untraced = take_turns(workers, pace, rig.rounds)
        for pid in pids:
            rig.run(rig.cli, "attach", pid, "--dir", recordings)
        warm_up_again(workers, pace)
        # The target after detach is the finer one, and gets more of the time.
        phases = {"attached": take_turns(workers, pace, math.ceil(rig.rounds / 2))}
        for pid in pids:
            rig.run(rig.cli, "detach", pid)
        phases["detached"] = take_turns(workers, pace, rig.rounds)
    recorded_bytes(recordings)
    processes = rig.read_report(recordings)["processes"]
    require(all(process["allocations"] for process in processes), "no allocation was recorded")
    show("untraced", Sample(ns for name in sides for ns in untraced[name]), NS)
    for name, results in phases.items():
        show_change(f"{name} / untraced", speeds_in(untraced), speeds_in(results), limits.get(name))


def measure_pause(rig: Rig, tensors: int, env: Environment, runs: int) -> None:
    command = strings([sys.executable, HERE / "pause_worker.py", tensors])
    options = {"attach": ["--dir", rig.new_folder()], "detach": []}
    pauses, durations = ({action: Sample() for action in options} for _ in range(2))
    for _ in range(runs):
        with subprocess.Popen(
            command, env=environment(env), stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        ) as worker:
            assert worker.stdin and worker.stdout
            require(worker.stdout.readline(), "the worker did not start")
            for action in options:
                began = time.perf_counter()
                rig.run(rig.cli, action, worker.pid, *options[action])
                durations[action].append(time.perf_counter() - began)
                print(file=worker.stdin, flush=True)
                pauses[action].append(float(worker.stdout.readline()))
    for action in options:
        show(f"{action} takes", durations[action], SECONDS)
        show(f"longest pause at {action}, of {runs}", max(pauses[action]), SECONDS, 0.2)


def torch_attached(rig: Rig) -> None:
    """the PyTorch step while attached and after detach, and the pauses with 200,000 tensors"""
    if not importlib.util.find_spec("torch"):
        raise Unavailable(f"{sys.executable} has no PyTorch")
    command = [sys.executable, HERE / "torch_worker.py", "encoder_step"]
    compare(rig, command, {}, Pace(seconds=0.02, warm_up=2), {"attached": 1.05, "detached": 1.01})
    measure_pause(rig, rig.scaled(200_000), {}, runs=1)


def attached(rig: Rig) -> None:
    """a simulated pair while attached and after detach, and the pauses of a busy thread"""
    compare(rig, [rig.host_worker, "pairs"], rig.simulator, BRIEF_TURNS, {})
    measure_pause(rig, 0, rig.simulator, runs=5)


GPU_ROWS = [torch_attached]
HOST_ROWS = [attached]
