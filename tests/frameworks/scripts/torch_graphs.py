"""Replays a captured training step. The leak: a copy of each step's loss stays on the GPU."""

import sys

import torch
from torch import nn

LEAK = "leak" in sys.argv

model = nn.Sequential(nn.Linear(64, 128), nn.Tanh(), nn.Linear(128, 1)).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
inputs = torch.zeros(32, 64, device="cuda")


def step():
    optimizer.zero_grad()
    loss = model(inputs).square().mean()
    loss.backward()
    optimizer.step()
    return loss.detach()


side = torch.cuda.Stream()
side.wait_stream(torch.cuda.current_stream())
with torch.cuda.stream(side):
    for _ in range(3):
        step()
torch.cuda.current_stream().wait_stream(side)

graph = torch.cuda.CUDAGraph()
with torch.cuda.graph(graph):
    loss = step()

history = []
for _ in range(100):
    inputs.copy_(torch.randn(32, 64, device="cuda"))
    graph.replay()
    history.append(loss.clone() if LEAK else loss.item())  # kept
print(len(history))
