"""Takes PyTorch's allocator through its paces. After each stage it prints the allocator's own
figures and waits for a line of input."""

import sys

import torch
from torch import nn

import cumemtrace


def pause():
    torch.cuda.synchronize()
    cumemtrace.mark("stage")
    print("stage", torch.cuda.memory_allocated(), torch.cuda.memory_reserved(), flush=True)
    sys.stdin.readline()


model = nn.Sequential(nn.Linear(512, 2048), nn.ReLU(), nn.Linear(2048, 10)).cuda()
optimizer = torch.optim.Adam(model.parameters())
pause()
for batch in (7, 300, 4000):
    model(torch.randn(batch, 512, device="cuda")).sum().backward()
    optimizer.step()
pause()
large = [torch.empty(size << 20, dtype=torch.uint8, device="cuda") for size in (3, 70, 25, 130)]
pause()
del large[1]
torch.cuda.empty_cache()
pause()
if "graphs" in sys.argv:
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        doubled = large[0] * 2 + 1
    graph.replay()
    pause()
del large, model, optimizer
torch.cuda.empty_cache()
pause()
