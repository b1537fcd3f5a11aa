"""Snapshots a model every 12 steps and averages the snapshots at the end. Only the latest five
are kept."""

import torch
from torch import nn

KEEP = 5


def snapshot(model):
    return {name: value.clone() for name, value in model.state_dict().items()}


def main():
    model = nn.Sequential(nn.Linear(256, 512), nn.ELU(), nn.Linear(512, 256)).cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.02)
    snapshots = []
    for step in range(1, 217):
        x = torch.randn(64, 256, device="cuda")
        optimizer.zero_grad()
        nn.functional.mse_loss(model(x), x).backward()
        optimizer.step()
        if step % 12 == 0:
            snapshots = [*snapshots, snapshot(model)][-KEEP:]

    mean = {name: torch.stack([s[name] for s in snapshots]).mean(0) for name in snapshots[0]}
    model.load_state_dict(mean)


if __name__ == "__main__":
    main()
