"""The rows of the pool adapters. pool_worker.py says what each step does."""

from __future__ import annotations

import sys

from framework_rows import need, require_pool_blocks
from gpu_rows import show_ratios
from profiler import profiled
from rig import HERE, Rig
from turns import Pace, Side

LIMIT = 1.05
PACE = Pace(seconds=0.002, warm_up=1, round_factor=6)
SETTINGS = {
    "OMP_NUM_THREADS": "1",
    "XLA_PYTHON_CLIENT_PREALLOCATE": "false",  # Several workers share the GPU.
    "TF_CPU_ALLOCATOR_USE_BFC": "true",
}


def compare(rig: Rig, framework: str, pool: str, *packages: str) -> None:
    need(*packages)
    command, recordings = [sys.executable, HERE / "pool_worker.py", framework], rig.new_folder()
    sides = {
        "untraced": Side(command, SETTINGS),
        "traced": Side(command, SETTINGS | rig.traced(recordings)),
    }
    with profiled(rig, sides, PACE) as results:
        show_ratios(results, LIMIT)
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
