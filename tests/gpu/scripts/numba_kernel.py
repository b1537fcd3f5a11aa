"""A Numba kernel on fresh arrays. The leak: every result stays on the GPU."""

import sys

import numpy
from numba import cuda

LEAK = "leak" in sys.argv
numpy.row_stack = numpy.vstack  # NumPy 2.5 dropped it, and Numba's CUDA target still looks it up


@cuda.jit
def double(values, doubled):
    index = cuda.grid(1)
    doubled[index] = 2 * values[index]


results = []
for _ in range(100):
    values = cuda.to_device(numpy.ones(32768, dtype=numpy.float32))
    doubled = cuda.device_array_like(values)  # kept
    double[128, 256](values, doubled)
    results.append(doubled if LEAK else doubled.copy_to_host())
print(len(results))
