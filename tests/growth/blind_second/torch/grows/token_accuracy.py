"""Measures accuracy over batches of widely varying length.
Each batch's score is logged as a device scalar and the log is never emptied."""

import random

import torch
from torch import nn


def batches(count):
    rng = random.Random(55)
    for _ in range(count):
        length = rng.randint(64, 4000)
        features = torch.randn(length, 128, device="cuda")
        yield features, torch.randint(0, 500, (length,), device="cuda")


@torch.no_grad()
def main():
    head = nn.Linear(128, 500).cuda()
    log = []
    for features, labels in batches(200):
        correct = head(features).argmax(-1) == labels
        log.append(correct.float().mean())  # leaks
    print(f"recent accuracy {torch.stack(log[-20:]).mean().item():.3f}")


if __name__ == "__main__":
    main()
