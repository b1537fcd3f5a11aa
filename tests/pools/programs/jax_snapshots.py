"""Keeps a part of every tenth state, which one compiled call makes from 32 buffers."""

import jax
import jax.numpy as jnp
import numpy


@jax.jit
def step(state, batch):
    return jax.tree.map(lambda part: part * 0.9 + batch.mean(), state)


state = [[jnp.ones((128, 128)) for _ in range(8)] for _ in range(4)]
snapshots = []
for index in range(300):
    state = step(state, numpy.ones(64, "float32"))  # kept
    if index % 10 == 0:
        snapshots.append(state[0])
