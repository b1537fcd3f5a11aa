"""Trains a small classifier and validates it after each epoch. Losses are kept detached and only
until the end of their epoch."""

import torch
from torch import nn

torch.manual_seed(0)
model = nn.Sequential(nn.Linear(64, 256), nn.ReLU(), nn.Linear(256, 10)).to("cuda")
optimizer = torch.optim.Adam(model.parameters(), lr=1e-3)
criterion = nn.CrossEntropyLoss()
features = torch.randn(2200, 64)
labels = torch.randint(10, (2200,))

for epoch in range(6):
    model.train()
    losses = []
    for rows in torch.randperm(1900).split(64):
        optimizer.zero_grad()
        loss = criterion(model(features[rows].cuda()), labels[rows].cuda())
        loss.backward()
        optimizer.step()
        losses.append(loss.detach())

    model.eval()
    with torch.no_grad():
        held_out = criterion(model(features[1900:].cuda()), labels[1900:].cuda())
    print(epoch, torch.stack(losses).mean().item(), held_out.item())
