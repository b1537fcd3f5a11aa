"""Caches position tables for a streaming model.
The key includes the stream offset, which only increases, so no table is used by a later chunk."""

import random

import torch


class Rotary:
    def __init__(self, width):
        self.rates = torch.rand(width, device="cuda")
        self.tables = {}

    def __call__(self, x, offset):
        key = (offset, len(x))
        if key not in self.tables:
            positions = torch.arange(offset, offset + len(x), device="cuda")
            self.tables[key] = (positions[:, None] * self.rates).cos()  # leaks
        return x * self.tables[key]


def main():
    rng = random.Random(7)
    rotary = Rotary(64)
    offset = 0
    for _ in range(90):
        chunk = torch.randn(rng.choice([32, 64, 128]), 64, device="cuda")
        for _layer in range(4):
            chunk = rotary(chunk, offset).tanh()
        offset += len(chunk)


if __name__ == "__main__":
    main()
