import time

import torch


def bench(n, repeats=10):
    a, b = (torch.randn(n, n, device="cuda") for _ in range(2))
    torch.cuda.synchronize()
    t0 = time.perf_counter()
    for _ in range(repeats):
        a @ b
    torch.cuda.synchronize()
    return (time.perf_counter() - t0) / repeats


for n in range(128, 2049, 128):
    print(f"{n:5d} {2 * n**3 / bench(n) / 1e12:.2f} TFLOP/s")
