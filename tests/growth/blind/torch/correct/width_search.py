"""Trains one model for each width in a fixed list, from narrow to wide. A trial's model and
optimizer are dropped when it returns."""

import torch
from torch import nn


def trial(width, inputs, targets):
    net = nn.Sequential(nn.Linear(40, width), nn.SiLU(), nn.Linear(width, 1)).cuda()
    optimizer = torch.optim.AdamW(net.parameters(), lr=3e-3)
    for _ in range(25):
        optimizer.zero_grad()
        loss = nn.functional.mse_loss(net(inputs), targets)
        loss.backward()
        optimizer.step()
    return loss.item()


def main():
    torch.manual_seed(21)
    inputs = torch.randn(512, 40).cuda()
    targets = torch.randn(512, 1).cuda()
    for width in (64, 128, 256, 512, 1024, 2048):
        print(f"width {width}: {trial(width, inputs, targets):.4f}")


if __name__ == "__main__":
    main()
