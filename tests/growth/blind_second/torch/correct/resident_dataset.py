"""Uploads each of a data set's 120 shards the first time it is read.
The data set is fixed, so later epochs add nothing."""

import random

import torch


class Shards:
    def __init__(self, count):
        self.resident = [None] * count

    def __getitem__(self, index):
        if self.resident[index] is None:
            self.resident[index] = torch.ones(128, 64).cuda()
        return self.resident[index]


def main():
    rng = random.Random(1)
    shards = Shards(120)
    order = list(range(120))
    center = torch.zeros(64, device="cuda")
    for _epoch in range(3):
        rng.shuffle(order)
        for index in order:
            center.lerp_(shards[index].mean(0), 0.05)


if __name__ == "__main__":
    main()
