"""Keeps each step's array with `leak`, and tells the totals that JAX and the tracer have."""

import json
import sys

import jax
import jax.numpy as jnp

import cumemtrace

LEAK = "leak" in sys.argv


@jax.jit
def smooth(field):
    return (field + jnp.roll(field, 1, 0)) / 2


field = jnp.ones((500, 500))
history = []
for _ in range(200):
    field = smooth(field)  # kept
    history.append(field if LEAK else None)

field.block_until_ready()
try:
    jnp.ones(1 << 40, jnp.uint8).block_until_ready() if "huge" in sys.argv else None
except jax.errors.JaxRuntimeError:
    print("out of memory", file=sys.stderr)
statistics = jax.devices()[0].memory_stats() or {}
print(json.dumps({"jax": statistics.get("bytes_in_use"), "tracer": cumemtrace.totals().pool_bytes}))
