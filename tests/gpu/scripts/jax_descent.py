"""Gradient descent with JAX. The leak: every step's weights are kept."""

import sys

import jax
import jax.numpy as jnp
import numpy

LEAK = "leak" in sys.argv


@jax.jit
def step(weights, batch):
    return weights - 0.1 * jax.grad(lambda values: jnp.tanh(values * batch).sum())(weights)


weights = jnp.ones(4096)
history = []
for _ in range(100):
    batch = jnp.asarray(numpy.ones(4096, dtype=numpy.float32))
    weights = step(weights, batch).block_until_ready()
    history.append(weights if LEAK else float(weights[0]))
print(len(history))
