"""What it costs to join a running process: while it is attached, after detach, and the pause."""

from __future__ import annotations

import importlib.util
import math
import os
import random
import statistics
import subprocess
import sys
import time
from collections.abc import Sequence

from figures import FINE_RATIO, NS, SECONDS, Sample, Unavailable, require, show
from rig import HERE, Rig, recorded_bytes
from turns import BRIEF_TURNS, Environment, Pace, Side, Worker, environment, strings, warm_workers

PAIRS = 8
STUDENTS_T = 2.365  # for 95% and that many pairs
TURNS_IN_BOUT = 10

# A process that is joined, and one that never is.
Pair = tuple[Worker, Worker]
Times = list[tuple[float, float]]


def middle_mean(values: Sequence[float]) -> float:
    """The mean of the middle half ignores stalls as the median does, and is steadier."""
    quarter = len(values) // 4
    return statistics.fmean(sorted(values)[quarter : len(values) - quarter])


def time_turn(worker: Worker, seconds: float) -> float:
    worker.ask(seconds)
    return float(worker.answer()["ns"])


def time_bout(pair: Pair, pace: Pace) -> Times:
    """A virtual machine changes speed several times a second, so the two alternate more quickly
    than that, on the same cores. Their first turns only warm the caches."""
    cores = sorted(os.sched_getaffinity(0))
    first = random.randrange(len(cores))
    for worker in pair:
        worker.move_to(cores[first], cores[first - 1])
    return [
        (time_turn(pair[0], pace.seconds), time_turn(pair[1], pace.seconds))
        for _ in range(1 + TURNS_IN_BOUT)
    ][1:]


def time_pairs(pairs: list[Pair], pace: Pace, rounds: int) -> list[Times]:
    times: list[Times] = [[] for _ in pairs]
    for _ in range(math.ceil(rounds / PAIRS)):
        for pair, own in zip(pairs, times):
            own += time_bout(pair, pace)
    return times


def log_ratio(times: Times) -> float:
    return middle_mean([math.log(joined / control) for joined, control in times])


def show_change(label: str, before: list[Times], after: list[Times], limit: float | None) -> None:
    """A process's speed also drifts, which more rounds do not cancel. So the interval comes from
    how much the pairs disagree."""
    changes = [log_ratio(late) - log_ratio(early) for early, late in zip(before, after)]
    error = STUDENTS_T * statistics.stdev(changes) / math.sqrt(PAIRS)
    low, ratio, high = (math.exp(statistics.fmean(changes) + side * error) for side in (-1, 0, 1))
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
    """Identical processes differ in speed, so each pair is set against its own untraced ratio."""
    recordings = rig.new_folder()
    with warm_workers({"worker": Side(command, env, 2 * PAIRS)}, pace, rig.folder) as workers:
        pairs = list(zip(workers[:PAIRS], workers[PAIRS:]))
        untraced = time_pairs(pairs, pace, rig.rounds)
        for joined, _ in pairs:
            rig.run(rig.cli, "attach", joined.process.pid, "--dir", recordings)
        warm_up_again(workers, pace)
        phases = {"attached": time_pairs(pairs, pace, rig.rounds)}
        for joined, _ in pairs:
            rig.run(rig.cli, "detach", joined.process.pid)
        phases["detached"] = time_pairs(pairs, pace, rig.rounds)
    recorded_bytes(recordings)
    processes = rig.read_report(recordings)["processes"]
    require(all(process["allocations"] for process in processes), "no allocation was recorded")
    show("untraced", Sample(ns for times in untraced for turn in times for ns in turn), NS)
    for name, times in phases.items():
        show_change(f"{name} / untraced", untraced, times, limits.get(name))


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
    compare(rig, command, {}, Pace(seconds=0.015, warm_up=2), {"attached": 1.05, "detached": 1.01})
    measure_pause(rig, rig.scaled(200_000), {}, runs=1)


def attached(rig: Rig) -> None:
    """a simulated pair while attached and after detach, and the pauses of a busy thread"""
    compare(rig, [rig.host_worker, "pairs"], rig.simulator, BRIEF_TURNS, {})
    measure_pause(rig, 0, rig.simulator, runs=5)


GPU_ROWS = [torch_attached]
HOST_ROWS = [attached]
