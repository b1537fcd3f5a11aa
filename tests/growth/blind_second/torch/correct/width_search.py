"""Tries a fixed list of widths, smallest first.
Each trial's model and optimizer are released before the next is built."""

import torch
from torch import nn


def trial(width):
    model = nn.Sequential(nn.Linear(100, width), nn.Tanh(), nn.Linear(width, 1)).cuda()
    optimizer = torch.optim.AdamW(model.parameters())
    for _ in range(8):
        loss = model(torch.randn(64, 100, device="cuda")).square().mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    return loss.item()


def main():
    results = {}
    for width in (64, 128, 256, 512, 1024, 2048):
        results[width] = trial(width)
        torch.cuda.empty_cache()
    print(sorted(results))


if __name__ == "__main__":
    main()
