"""Arithmetic on a small CuPy array, paced as worker.c's jobs are."""

import cupy
from pacing import turns

x = cupy.ones(1000, dtype=cupy.float32)
for _ in turns(lambda: (x + 1) * x, cupy.cuda.runtime.deviceSynchronize):
    pass
