"""Drops an array each trial while Numba defers its frees, or keeps it with `leak`."""

import sys

import numpy
from numba import cuda

import cumemtrace

LEAK = "leak" in sys.argv
numpy.row_stack = numpy.vstack  # NumPy 2.5 dropped it, and Numba still looks it up
results = []
with cuda.defer_cleanup():
    for _ in range(40):
        result = cuda.device_array(1000)  # kept
        results.append(result if LEAK else result.size)
        del result
        cumemtrace.mark("trial")
