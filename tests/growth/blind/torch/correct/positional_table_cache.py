"""Encodes requests of many lengths, with a cached position table for each length. The cache keeps
only the 32 most recently used tables."""

import functools
import random

import torch

DIM = 128


@functools.lru_cache(maxsize=32)
def position_table(length):
    positions = torch.arange(length, device="cuda", dtype=torch.float32)
    rates = torch.logspace(0, -4, DIM).cuda()
    return torch.sin(positions[:, None] * rates)


def main():
    rng = random.Random(12)
    projection = torch.randn(DIM, DIM, device="cuda")
    for _ in range(600):
        length = min(512, 8 + int(rng.expovariate(1 / 60)))
        tokens = torch.randn(length, DIM, device="cuda")
        encoded = (tokens + position_table(length)) @ projection
        encoded.mean(dim=0).cpu()
    print(position_table.cache_info())


if __name__ == "__main__":
    main()
