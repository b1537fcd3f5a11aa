"""The rows of the pool adapters. pool_worker.py says what each step does."""

from __future__ import annotations

import os
import sys

from framework_rows import need, require_pool_blocks, torch_command
from pairs import (
    STUDENTS_T,
    log_ratio,
    log_total_ratio,
    run_together,
    show_interval,
    show_untraced,
    time_pairs,
)
from profiler import profile
from rig import HERE, Rig
from turns import Pace, Side, Worker, warm_workers

LIMIT = 1.05
PACE = Pace(seconds=0.002, warm_up=0, round_factor=6)  # One step starts CUDA and compiles.
LONG_STEPS = Pace(seconds=0, warm_up=0, round_factor=2)
RUN_IN_SECONDS, RUN_IN_TOGETHER = 1.5, 4
SETTINGS = {
    "OMP_NUM_THREADS": "1",
    "XLA_PYTHON_CLIENT_PREALLOCATE": "false",  # Several workers share the GPU.
    "TF_CPU_ALLOCATOR_USE_BFC": "true",
}


def run_in(workers: list[Worker]) -> None:
    """Each runs for a while, but few at a time, since they share the GPU."""
    cores = sorted(os.sched_getaffinity(0))
    together = min(RUN_IN_TOGETHER, len(cores))
    for start in range(0, len(workers), together):
        group = workers[start : start + together]
        for place, worker in enumerate(group):
            worker.move_to(cores[place], cores[-1 - place])
        run_together(group, RUN_IN_SECONDS)


def step_in(framework: str, *packages: str) -> list[object]:
    need(*packages)
    return [sys.executable, HERE / "pool_worker.py", framework]


def compare(rig: Rig, command: list[object], pool: str, pace: Pace = PACE) -> None:
    recordings = rig.new_folder()
    cores = len(os.sched_getaffinity(0))
    count = max((count for count in STUDENTS_T if count <= cores), default=min(STUDENTS_T))
    sides = {
        "traced": Side(command, SETTINGS | rig.traced(recordings), count),
        "untraced": Side(command, SETTINGS, count),
    }
    with warm_workers(sides, pace, rig.folder) as workers:
        pairs = list(zip(workers[:count], workers[count:]))
        first = time_pairs(pairs, pace, rig.rounds)
        run_in(workers)
        times = time_pairs(pairs, pace, rig.rounds * pace.round_factor)
        show_untraced(times)
        show_interval("traced / untraced", [log_ratio(own) for own in times], LIMIT)
        show_interval("the same with the slowest turns", list(map(log_total_ratio, times)), None)
        show_interval("the same in the first turns", list(map(log_total_ratio, first)), None)
        if rig.wants_profile:
            profile(rig, workers, pace)
    require_pool_blocks(rig, recordings, pool)


def torch_pool(rig: Rig) -> None:
    """the launch-bound PyTorch step, in pairs"""
    compare(rig, torch_command("encoder_step"), "PyTorch", LONG_STEPS)


def cupy_pool(rig: Rig) -> None:
    """five CuPy operations on its own pool"""
    compare(rig, step_in("cupy", "cupy"), "CuPy")


def jax(rig: Rig) -> None:
    """a training step in JAX and flax"""
    compare(rig, step_in("jax", "flax", "optax"), "XLA")


def rmm(rig: Rig) -> None:
    """the five CuPy operations on RMM's pool"""
    compare(rig, step_in("rmm", "cupy", "rmm"), "RMM")


def pinned(rig: Rig) -> None:
    """a batch that PyTorch pins and copies"""
    compare(rig, step_in("pinned", "torch"), "PyTorch pinned")


def numba(rig: Rig) -> None:
    """a Numba array that is copied to the GPU and back"""
    compare(rig, step_in("numba", "numba"), "Numba")


def tensorflow(rig: Rig) -> None:
    """a training step in Keras, on the processor and in TensorFlow's pool"""
    compare(rig, step_in("tensorflow", "keras", "tensorflow"), "TensorFlow")


GPU_ROWS = [torch_pool, cupy_pool, jax, rmm, pinned, numba]
HOST_ROWS = [tensorflow]
