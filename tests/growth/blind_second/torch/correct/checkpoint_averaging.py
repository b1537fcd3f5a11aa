"""Averages the latest five weight snapshots, starting halfway through training.
Older snapshots are deleted as new ones arrive."""

import torch
from torch import nn


def average(snapshots):
    return {name: sum(s[name] for s in snapshots) / len(snapshots) for name in snapshots[0]}


def main():
    model = nn.Linear(512, 512).cuda()
    averaged = nn.Linear(512, 512).cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    snapshots = []
    for step in range(140):
        optimizer.zero_grad()
        model(torch.randn(24, 512, device="cuda")).mean().backward()
        optimizer.step()
        if step >= 70 and step % 7 == 0:
            snapshots.append({k: v.clone() for k, v in model.state_dict().items()})
            del snapshots[:-5]
            averaged.load_state_dict(average(snapshots))


if __name__ == "__main__":
    main()
