"""Tracks a running validation loss during training.
The loss is summed with its graph attached, so every validation batch's activations stay."""

import torch
from torch import nn


def main():
    model = nn.Sequential(nn.Linear(64, 256), nn.ReLU(), nn.Linear(256, 1)).cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    running = torch.zeros((), device="cuda")
    checks = 0
    for step in range(100):
        optimizer.zero_grad()
        model(torch.randn(64, 64, device="cuda")).square().mean().backward()
        optimizer.step()
        if step % 4 == 0:
            held_out = torch.randn(256, 64, device="cuda")
            running = running + model(held_out).square().mean()  # leaks
            checks += 1
    print(f"validation loss {running.item() / checks:.3f}")


if __name__ == "__main__":
    main()
