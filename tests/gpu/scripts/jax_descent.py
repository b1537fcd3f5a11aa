"""Gradient descent with JAX. The leak: every step's weights are kept."""

import sys

import jax
import jax.numpy as jnp

LEAK = "leak" in sys.argv


@jax.jit
def step(weights):
    return weights - 0.1 * jax.grad(lambda values: jnp.tanh(values).sum())(weights)


weights = jnp.ones(4096)
history = []
for _ in range(100):
    weights = step(weights).block_until_ready()
    history.append(weights if LEAK else float(weights[0]))
print(len(history))
