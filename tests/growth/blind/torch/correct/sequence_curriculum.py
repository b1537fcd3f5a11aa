"""Trains on sequences that lengthen during a warm-up. The length is capped at 192, so the
activations stop growing there."""

import torch
from torch import nn

MAX_LENGTH = 192
VOCABULARY = 500


def length_at(step):
    return min(MAX_LENGTH, 16 + 2 * step)


def train(steps):
    model = nn.Sequential(
        nn.Embedding(VOCABULARY, 96), nn.LayerNorm(96), nn.GELU(), nn.Linear(96, VOCABULARY)
    ).cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.9)
    for step in range(steps):
        tokens = torch.randint(VOCABULARY, (8, length_at(step) + 1)).cuda()
        logits = model(tokens[:, :-1])
        loss = nn.functional.cross_entropy(logits.flatten(0, 1), tokens[:, 1:].flatten())
        optimizer.zero_grad(set_to_none=True)
        loss.backward()
        optimizer.step()


if __name__ == "__main__":
    torch.manual_seed(4)
    train(200)
