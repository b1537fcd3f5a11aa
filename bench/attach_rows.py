"""What it costs to join a running process: while it is attached, after detach, and the pause."""

from __future__ import annotations

import importlib.util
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
    Side,
    environment,
    strings,
    take_turns,
    warm_workers,
)


def compare(
    rig: Rig, command: Sequence[object], env: Environment, pace: Pace, limits: dict[str, float]
) -> None:
    """Identical processes differ in speed, so each side is set against its own untraced speed."""
    rounds = 2 * rig.rounds  # The target after detach is finer than the other rows'.
    sides = {name: Side(command, env) for name in ("untraced", "attached", "detached")}
    recordings = rig.new_folder()
    with warm_workers(sides, pace, rig.folder) as workers:
        before = take_turns(workers, pace, rounds)
        for worker in workers:
            if worker.name != "untraced":
                rig.run(rig.cli, "attach", worker.process.pid, "--dir", recordings)
        take_turns(workers, pace, 3)
        for worker in workers:
            if worker.name == "detached":
                rig.run(rig.cli, "detach", worker.process.pid)
        after = take_turns(workers, pace, rounds)
    recorded_bytes(recordings)
    processes = rig.read_report(recordings)["processes"]
    require(all(process["allocations"] for process in processes), "no allocation was recorded")
    show("untraced", after["untraced"], NS)
    for name in "attached", "detached":
        own_speed = (before[name] / before["untraced"]).median
        ratios = Sample(ratio / own_speed for ratio in after[name] / after["untraced"])
        show(f"{name} / untraced", ratios, FINE_RATIO, limits.get(name))


def measure_pause(rig: Rig, tensors: int, env: Environment, runs: int) -> None:
    command = strings([sys.executable, HERE / "pause_worker.py", tensors])
    pauses, durations = Sample(), Sample()
    for _ in range(runs):
        with subprocess.Popen(
            command, env=environment(env), stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        ) as worker:
            require(worker.stdout and worker.stdout.readline(), "the worker did not start")
            began = time.perf_counter()
            rig.run(rig.cli, "attach", worker.pid, "--dir", rig.new_folder())
            durations.append(time.perf_counter() - began)
            pauses.append(float(worker.communicate()[0]))
    show("attach takes", durations, SECONDS)
    show(f"longest pause of {runs} attaches", max(pauses), SECONDS, 0.2)


def torch_attached(rig: Rig) -> None:
    """the PyTorch step while attached and after detach, and the pause with 20,000 tensors"""
    if not importlib.util.find_spec("torch"):
        raise Unavailable(f"{sys.executable} has no PyTorch")
    command = [sys.executable, HERE / "torch_worker.py", "encoder_step"]
    compare(rig, command, {}, Pace(seconds=0, warm_up=2), {"attached": 1.05, "detached": 1.01})
    measure_pause(rig, rig.scaled(20_000), {}, runs=1)


def attached(rig: Rig) -> None:
    """a simulated pair while attached and after detach, and the pause of a busy thread"""
    compare(rig, [rig.host_worker, "pairs"], rig.simulator, BRIEF_TURNS, {})
    measure_pause(rig, 0, rig.simulator, runs=5)


GPU_ROWS = [torch_attached]
HOST_ROWS = [attached]
