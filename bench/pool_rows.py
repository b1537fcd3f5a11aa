"""The rows of the pool adapters. pool_worker.py says what each step does."""

from __future__ import annotations

import os
import sys

from framework_rows import need, require_pool_blocks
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


def compare(rig: Rig, framework: str, pool: str, *packages: str) -> None:
    need(*packages)
    command, recordings = [sys.executable, HERE / "pool_worker.py", framework], rig.new_folder()
    cores = len(os.sched_getaffinity(0))
    count = max((count for count in STUDENTS_T if count <= cores), default=min(STUDENTS_T))
    sides = {
        "traced": Side(command, SETTINGS | rig.traced(recordings), count),
        "untraced": Side(command, SETTINGS, count),
    }
    with warm_workers(sides, PACE, rig.folder) as workers:
        pairs = list(zip(workers[:count], workers[count:]))
        first = time_pairs(pairs, PACE, rig.rounds)
        run_in(workers)
        times = time_pairs(pairs, PACE, rig.rounds * PACE.round_factor)
        show_untraced(times)
        show_interval("traced / untraced", [log_ratio(own) for own in times], LIMIT)
        show_interval("the same with the slowest turns", list(map(log_total_ratio, times)), None)
        show_interval("the same in the first turns", list(map(log_total_ratio, first)), None)
        if rig.wants_profile:
            profile(rig, workers, PACE)
    require_pool_blocks(rig, recordings, pool)


def jax(rig: Rig) -> None:
    """a training step in JAX and flax"""
    compare(rig, "jax", "XLA", "flax", "optax")


def rmm(rig: Rig) -> None:
    """five CuPy operations on RMM's pool"""
    compare(rig, "rmm", "RMM", "cupy", "rmm")


def pinned(rig: Rig) -> None:
    """a batch that PyTorch pins and copies"""
    compare(rig, "pinned", "PyTorch pinned", "torch")


def numba(rig: Rig) -> None:
    """a Numba array that is copied to the GPU and back"""
    compare(rig, "numba", "Numba", "numba")


def tensorflow(rig: Rig) -> None:
    """a training step in Keras, on the processor and in TensorFlow's pool"""
    compare(rig, "tensorflow", "TensorFlow", "keras", "tensorflow")


GPU_ROWS = [jax, rmm, pinned, numba]
HOST_ROWS = [tensorflow]
