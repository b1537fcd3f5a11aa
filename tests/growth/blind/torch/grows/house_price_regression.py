"""Trains a regressor and reports its mean loss. The running total is a tensor with history, so it
keeps the graph of every validation batch."""

import torch
from torch import nn

torch.manual_seed(0)
model = nn.Sequential(nn.Linear(30, 200), nn.ReLU(), nn.Linear(200, 1)).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=1e-2)
criterion = nn.MSELoss()


def batch():
    return torch.randn(128, 30).cuda(), torch.randn(128, 1).cuda()


validation_total = 0.0
checks = 0
for step in range(200):
    x, y = batch()
    optimizer.zero_grad()
    criterion(model(x), y).backward()
    optimizer.step()
    if step % 5 == 0:
        x, y = batch()
        validation_total += criterion(model(x), y)  # leaks
        checks += 1

print("mean validation loss", validation_total.item() / checks)
