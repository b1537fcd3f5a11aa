"""Checkpointed layers. The leak: each step's gradient, made on an autograd thread, is kept."""

import sys

import torch
from torch import nn
from torch.utils.checkpoint import checkpoint

LEAK = "leak" in sys.argv

layer = nn.Linear(256, 256).cuda()
gradients = []
for _ in range(80):
    inputs = torch.randn(16, 256, device="cuda", requires_grad=True)
    loss = checkpoint(layer, inputs, use_reentrant=True).sum()
    layer.zero_grad()
    loss.backward()  # kept
    gradients.append(layer.weight.grad if LEAK else layer.weight.grad.norm().item())
print(len(gradients))
