"""A step in each framework that has a pool adapter, paced as worker.c's jobs are.

Usage: pool_worker.py FRAMEWORK
"""

import sys
from collections.abc import Callable

from pacing import turns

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


def cupy_step() -> Step:
    """Five small operations."""
    import cupy

    values = cupy.ones(65536)
    return lambda: float((cupy.tanh(values * 2) + values - 1).sum())


def rmm_step() -> Step:
    """The same, with results that come from RMM's pool."""
    import cupy
    import rmm
    from rmm.allocators.cupy import rmm_cupy_allocator

    rmm.reinitialize(pool_allocator=True, initial_pool_size=1 << 26)
    cupy.cuda.set_allocator(rmm_cupy_allocator)
    return cupy_step()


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


if __name__ == "__main__":
    for _ in turns(globals()[f"{sys.argv[1]}_step"](), lambda: None):
        pass
