"""Spins, and for each line of input prints the longest time that it stood still since the last.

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
while True:
    is_asked = select.select([sys.stdin], [], [], 0)[0]
    for _ in range(1000):
        now = time.perf_counter()
        longest, last = max(longest, now - last), now
    if is_asked:
        if not sys.stdin.readline():
            break
        print(longest, flush=True)
        longest = 0.0
