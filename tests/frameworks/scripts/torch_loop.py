"""A plain training loop. The leak: losses.append(loss) keeps a tensor each step."""

import sys

import torch
from torch import nn

LEAK = "leak" in sys.argv

model = nn.Sequential(nn.Linear(64, 256), nn.ReLU(), nn.Linear(256, 10)).cuda()
optimizer = torch.optim.Adam(model.parameters())
losses = []
for _ in range(100):
    inputs = torch.randn(32, 64, device="cuda")
    labels = torch.randint(10, (32,), device="cuda")
    loss = nn.functional.cross_entropy(model(inputs), labels)  # kept
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    losses.append(loss if LEAK else loss.item())
print(len(losses))
