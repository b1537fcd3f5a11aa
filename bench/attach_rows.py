"""What it costs to join a running process: while it is attached, after detach, and the pause."""

from __future__ import annotations

import importlib.util
import subprocess
import sys
import time
from collections.abc import Sequence

from figures import SECONDS, Sample, Unavailable, require, show
from pairs import log_ratio, log_total_ratio, run_together, show_interval, show_untraced, time_pairs
from rig import HERE, Rig, recorded_bytes
from turns import BRIEF_TURNS, Environment, Pace, Side, environment, strings, warm_workers

PAIRS = 8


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
        # The tracer looks at the tensors in the first steps that it sees.
        run_together(workers, pace.warm_up)
        phases = {"attached": time_pairs(pairs, pace, rig.rounds)}
        for joined, _ in pairs:
            rig.run(rig.cli, "detach", joined.process.pid)
        phases["detached"] = time_pairs(pairs, pace, rig.rounds)
    recorded_bytes(recordings)
    processes = rig.read_report(recordings)["processes"]
    require(all(process["allocations"] for process in processes), "no allocation was recorded")
    show_untraced(untraced)
    for name, times in phases.items():
        changes = [log_ratio(late) - log_ratio(early) for early, late in zip(untraced, times)]
        show_interval(f"{name} / untraced", changes, limits.get(name))
        changes = [log_total_ratio(b) - log_total_ratio(a) for a, b in zip(untraced, times)]
        show_interval("the same with the slowest turns", changes, None)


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
