"""A training loop with a common leak: the running total keeps every step's graph alive.

It needs no GPU: cumemtrace check --simulate -- python samples/torch_train.py
"""

import torch
from torch import nn

model = nn.Sequential(nn.Linear(256, 1024), nn.ReLU(), nn.Linear(1024, 1)).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
validation_loss = torch.zeros((), device="cuda")
for _ in range(100):
    optimizer.zero_grad()
    model(torch.randn(128, 256, device="cuda")).square().mean().backward()
    optimizer.step()
    loss = model(torch.randn(128, 256, device="cuda")).square().mean()
    validation_loss += loss  # The fix is loss.detach().
