import random

import cupy as cp
import numpy as np

_scratch = {}


def scratch(n):
    if n not in _scratch:
        _scratch[n] = cp.empty(n, dtype=cp.float32)
    return _scratch[n]


def price(strike, paths):
    z = cp.asarray(np.random.randn(paths).astype("f4"))
    spot = cp.exp(0.2 * z - 0.02, out=scratch(paths))
    return float(cp.maximum(100 * spot - strike, 0).mean())


random.seed(2)
quotes = [price(random.uniform(80, 120), random.randint(10_000, 200_000)) for _ in range(200)]
print(len(quotes))
