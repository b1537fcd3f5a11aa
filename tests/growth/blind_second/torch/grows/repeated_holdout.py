"""Trains a new model on each of several random splits.
The results keep each split's optimizer, and so its weights and state."""

import torch
from torch import nn


def fit():
    model = nn.Sequential(nn.Linear(300, 900), nn.ReLU(), nn.Linear(900, 1)).cuda()
    optimizer = torch.optim.Adam(model.parameters())
    for _ in range(10):
        loss = model(torch.randn(50, 300, device="cuda")).abs().mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    return loss.item(), optimizer


def main():
    results = []
    for split in range(5):
        loss, optimizer = fit()
        results.append({"split": split, "loss": loss, "optimizer": optimizer})  # leaks
    for result in results:
        print(result["split"], result["optimizer"].param_groups[0]["lr"])


if __name__ == "__main__":
    main()
