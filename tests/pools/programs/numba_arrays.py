"""Drops something each trial while Numba defers its frees, or keeps it with `leak`.

Usage: numba_arrays.py MAKER [leak]
"""

import sys

import numpy
from numba import cuda

import cumemtrace

LEAK = "leak" in sys.argv
numpy.row_stack = numpy.vstack  # NumPy 2.5 dropped it, and Numba still looks it up
make = getattr(cuda, sys.argv[1])
shape = [1000] if sys.argv[1].endswith("array") else []
results = []
with cuda.defer_cleanup():
    for _ in range(100):
        result = make(*shape)  # kept
        results.append(result if LEAK else None)
        del result
        cumemtrace.mark("trial")
