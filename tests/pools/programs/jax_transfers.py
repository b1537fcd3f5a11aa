"""Copies an array to the device in each step, and keeps it with `leak`.

It compiles nothing, so JAX's CUDA plugin can run it on the simulator.
"""

import json
import sys

import jax
import numpy
from jax._src import hardware_utils

import cumemtrace

LEAK = "leak" in sys.argv
hardware_utils.has_visible_nvidia_gpu = lambda: True  # It looks for the driver's device files.
frames = []
for _ in range(100):
    frame = jax.device_put(numpy.ones(25600, "float32"))  # kept
    frame.block_until_ready()
    frames.append(frame if LEAK else None)

statistics = jax.devices()[0].memory_stats()
in_use, limit = statistics["bytes_in_use"], statistics["bytes_limit"]
# A pinned buffer of the last copy may be live too, which JAX does not count.
on_device = sum(entry.bytes for entry in cumemtrace.snapshot() if entry.resource == "pool-block")
print(json.dumps({"jax": in_use, "limit": limit, "tracer": on_device}))
