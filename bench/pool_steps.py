"""What the pool adapters cost: python3 bench/pool_steps.py LIBRARY FRAMEWORK...

For each framework, a traced and an untraced process take turns at the same short burst of steps.
The figure is the median ratio of their times, so that other load on the machine cancels out.
"""

from __future__ import annotations

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack

TURNS = 60
STEPS_PER_TURN = 30

Step = Callable[[], object]


def jax_step() -> Step:
    """Adam on three dense layers of width 256, under jax.jit."""
    import jax
    import optax
    from flax import linen
    from flax.training.train_state import TrainState

    model = linen.Sequential([linen.Dense(256), linen.relu, linen.Dense(256), linen.Dense(10)])
    batch = jax.numpy.ones((32, 256))
    parameters = model.init(jax.random.key(0), batch)
    states = [TrainState.create(apply_fn=model.apply, params=parameters, tx=optax.adam(1e-3))]
    loss = jax.grad(lambda values: (model.apply(values, batch) ** 2).mean())
    train = jax.jit(lambda state: state.apply_gradients(grads=loss(state.params)))
    return lambda: states.append(jax.block_until_ready(train(states.pop())))


def tensorflow_step() -> Step:
    """The same model in Keras."""
    import keras
    import numpy

    model = keras.Sequential([keras.layers.Dense(width) for width in (256, 256, 10)])
    model.compile("adam", "mse")
    inputs, targets = numpy.ones((32, 256), "float32"), numpy.ones((32, 10), "float32")
    return lambda: model.train_on_batch(inputs, targets)


def rmm_step() -> Step:
    """Five small CuPy operations whose results come from RMM's pool."""
    import cupy
    import rmm
    from rmm.allocators.cupy import rmm_cupy_allocator

    rmm.reinitialize(pool_allocator=True, initial_pool_size=1 << 26)
    cupy.cuda.set_allocator(rmm_cupy_allocator)
    values = cupy.ones(65536)
    return lambda: float((cupy.tanh(values * 2) + values - 1).sum())


def pinned_step() -> Step:
    """Pins a batch of 1 MiB, copies it to the GPU and sums it."""
    import torch

    batch = torch.ones(64, 4096)
    return lambda: batch.pin_memory().cuda(non_blocking=True).sum().item()


def numba_step() -> Step:
    """Copies 512 KiB into a new array and back."""
    import numpy

    numpy.row_stack = numpy.vstack  # NumPy 2.5 dropped it, and Numba still looks it up
    from numba import cuda

    values = numpy.ones(65536)
    return lambda: cuda.to_device(values).copy_to_host()


def work(framework: str) -> None:
    step = globals()[f"{framework}_step"]()
    for _ in sys.stdin:
        began = time.perf_counter()
        for _ in range(STEPS_PER_TURN):
            step()
        print((time.perf_counter() - began) / STEPS_PER_TURN, flush=True)


def start(framework: str, settings: dict[str, str]) -> subprocess.Popen[str]:
    environment = os.environ | {"XLA_PYTHON_CLIENT_PREALLOCATE": "false", "OMP_NUM_THREADS": "1"}
    command = [sys.executable, __file__, "--work", framework]
    pipe = subprocess.PIPE
    return subprocess.Popen(command, env=environment | settings, stdin=pipe, stdout=pipe, text=True)


def turn(worker: subprocess.Popen[str]) -> float:
    assert worker.stdin
    assert worker.stdout
    print(file=worker.stdin, flush=True)
    return float(worker.stdout.readline())


def main(library: str, *frameworks: str) -> None:
    traced = {"LD_PRELOAD": os.path.abspath(library), "CUMEMTRACE_QUIET": "1"}
    with ExitStack() as workers:
        pairs = {
            name: [workers.enter_context(start(name, settings)) for settings in ({}, traced)]
            for name in frameworks
        }
        for pair in pairs.values():
            for worker in pair:
                turn(worker)  # The first turn compiles, and fills the pools.
        for name, pair in pairs.items():
            times = [[turn(worker) for worker in pair] for _ in range(TURNS)]
            step = statistics.median(plain for plain, _ in times)
            ratio = statistics.median(with_tracer / plain for plain, with_tracer in times)
            print(
                f"{name}: {step * 1e6:.0f} us a step, {ratio:.3f} times as long traced", flush=True
            )


if __name__ == "__main__":
    if sys.argv[1] == "--work":
        work(sys.argv[2])
    else:
        main(*sys.argv[1:])
