"""Builds a low-rank adapter for each job and runs a few batches through it.
Each adapter registers a bound method to run at exit, which keeps it alive until then."""

import atexit
import random

import torch


class Adapter:
    def __init__(self, rank):
        self.down = torch.randn(1024, rank, device="cuda")
        self.up = torch.zeros(rank, 1024, device="cuda")
        atexit.register(self.close)  # leaks

    def __call__(self, x):
        return x + x @ self.down @ self.up

    def close(self):
        self.down = self.up = None


def main():
    rng = random.Random(90)
    for _job in range(28):
        adapter = Adapter(rng.choice([8, 16, 64]))
        for _ in range(rng.randint(3, 12)):
            adapter(torch.randn(rng.randint(16, 512), 1024, device="cuda")).sum().item()


if __name__ == "__main__":
    main()
