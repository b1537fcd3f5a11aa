"""Fine-tunes a network, unfreezing one more layer each epoch.
Gradients and momentum stop being added once all six layers train."""

import torch
from torch import nn


def main():
    layers = [nn.Linear(256, 256) for _ in range(6)]
    model = nn.Sequential(*layers).cuda().requires_grad_(False)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
    frozen = list(layers)
    for epoch in range(9):
        if frozen:
            frozen.pop().requires_grad_(True)
        for _ in range(7):
            inputs = torch.randn(32, 256, device="cuda")
            optimizer.zero_grad()
            model(inputs).abs().mean().backward()
            optimizer.step()
        print(f"epoch {epoch}: {len(frozen)} layers frozen")


if __name__ == "__main__":
    main()
