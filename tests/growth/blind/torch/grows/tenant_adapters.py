"""Builds a low-rank adapter for each job and discards it afterwards. A cache on one of its methods
has the adapter itself as a key, so no adapter is ever freed."""

import functools
import random

import torch


class Adapter:
    def __init__(self, rank):
        self.down = torch.randn(512, rank, device="cuda")
        self.up = torch.randn(rank, 512, device="cuda")

    @functools.cache  # noqa: B019  # leaks
    def scale(self):
        return 16 / self.down.shape[1]

    def __call__(self, x):
        return x @ self.down @ self.up * self.scale()


def run_job(base, rng):
    adapter = Adapter(rng.choice([4, 8, 16, 32]))
    for _ in range(rng.randint(3, 12)):
        x = torch.randn(rng.randint(32, 1024), 512, device="cuda")
        y = x @ base + adapter(x)
    return y[0].cpu()


if __name__ == "__main__":
    generator = random.Random(47)
    weights = torch.randn(512, 512, device="cuda")
    for _ in range(60):
        run_job(weights, generator)
