"""Trains on sequences that lengthen on a schedule up to 256 tokens.
Activations follow the length and are freed after every step."""

import torch
from torch import nn

MAX_LENGTH = 256


def length_at(step):
    return min(MAX_LENGTH, 16 + 4 * step)


def main():
    model = nn.Sequential(nn.Embedding(1000, 96), nn.Linear(96, 96), nn.GELU()).cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.9)
    for step in range(90):
        tokens = torch.randint(0, 1000, (8, length_at(step)), device="cuda")
        model(tokens).mean().backward()
        optimizer.step()
        optimizer.zero_grad()


if __name__ == "__main__":
    main()
