"""Trains through torch.compile. The leak: each step's output is kept."""

import sys

import torch

LEAK = "leak" in sys.argv


@torch.compile
def activate(values, scale):
    return torch.tanh(values * scale)


scale = torch.ones(4096, device="cuda", requires_grad=True)
optimizer = torch.optim.SGD([scale], lr=0.1)
outputs = []
for _ in range(80):
    output = activate(torch.randn(4096, device="cuda"), scale)  # kept
    optimizer.zero_grad()
    output.sum().backward()
    optimizer.step()
    outputs.append(output.detach() if LEAK else output.detach().cpu())
print(len(outputs))
