"""Spins until its input ends, and prints the longest time for which it stood still.

Usage: pause_worker.py TENSORS
"""

import ctypes
import select
import sys
import time

if count := int(sys.argv[1]):
    import torch

    tensors = [torch.empty(128, device="cuda") for _ in range(count)]
else:
    ctypes.CDLL("libcuda.so.1").cuInit(0)
print("ready", flush=True)
longest, last = 0.0, time.perf_counter()
while not select.select([sys.stdin], [], [], 0)[0]:
    for _ in range(1000):
        now = time.perf_counter()
        longest, last = max(longest, now - last), now
print(longest)
