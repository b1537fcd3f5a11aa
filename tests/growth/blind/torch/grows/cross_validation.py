"""Cross-validates a model over six folds. Each fold's result holds its optimizer, so the weights
and optimizer state of every fold stay on the device."""

from dataclasses import dataclass

import torch
from torch import nn


@dataclass
class Result:
    loss: float
    optimizer: torch.optim.Optimizer


def fit(x, y):
    net = nn.Sequential(nn.Linear(100, 1500), nn.ReLU(), nn.Linear(1500, 1)).cuda()
    optimizer = torch.optim.Adam(net.parameters())
    for _ in range(28):
        optimizer.zero_grad()
        loss = nn.functional.l1_loss(net(x), y)
        loss.backward()
        optimizer.step()
    return Result(loss.item(), optimizer)


torch.manual_seed(6)
inputs, targets = torch.randn(600, 100), torch.randn(600, 1)
results = []
for fold in range(6):
    rows = torch.arange(600) % 6 != fold
    results.append(fit(inputs[rows].cuda(), targets[rows].cuda()))  # leaks
for result in results:
    print(result.loss, result.optimizer.param_groups[0]["lr"])
