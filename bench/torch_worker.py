"""A launch-bound training step, paced as worker.c's jobs are.

Usage: torch_worker.py [recorder | timer]
"""

import ctypes
import sys
import time

import torch
from torch import nn

mode = sys.argv[1] if sys.argv[1:] else ""
torch.set_num_threads(1)
if mode == "recorder":
    torch.cuda.memory._record_memory_history(stacks="python", max_entries=100_000)
layer = nn.TransformerEncoderLayer(128, nhead=4, dim_feedforward=512, batch_first=True)
model = nn.TransformerEncoder(layer, num_layers=4).cuda()
optimizer = torch.optim.Adam(model.parameters())
batch = torch.randn(8, 32, 128, device="cuda")


def step() -> None:
    optimizer.zero_grad()
    model(batch).square().mean().backward()
    optimizer.step()


def take_counter(name: str) -> int:
    counter = ctypes.c_int64.in_dll(ctypes.CDLL(None), name)
    value, counter.value = counter.value, 0
    return value


operations = 0
for line in sys.stdin:
    start, steps = time.perf_counter(), 0
    while not steps or time.perf_counter() - start < float(line):
        step()
        steps += 1
    torch.cuda.synchronize()
    elapsed = time.perf_counter() - start
    if mode == "timer":
        print("hook_ns", take_counter("hook_timer_ns") / steps)
        print("hook_calls", take_counter("hook_timer_calls") / steps)
    operations += steps
    print("operations", operations)
    print("ns", elapsed * 1e9 / steps, flush=True)
