"""Power iteration with CuPy, in a worker thread. The leak: every iterate is kept."""

import sys
from concurrent.futures import ThreadPoolExecutor

import cupy

LEAK = "leak" in sys.argv
iterates = []


def solve(matrix):
    vector = cupy.ones(len(matrix))
    for _ in range(100):
        product = matrix @ vector
        vector = product / product.max()  # kept
        iterates.append(vector if LEAK else vector.get())
    return float(vector.max())


with ThreadPoolExecutor(1) as workers:
    print(workers.submit(solve, cupy.ones((256, 256))).result())
