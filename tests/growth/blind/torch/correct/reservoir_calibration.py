"""Keeps a uniform sample of activations for calibrating a quantizer. The reservoir holds 80
tensors, and a newcomer replaces an old one."""

import random

import torch


class Reservoir:
    def __init__(self, size, seed):
        self.size = size
        self.rng = random.Random(seed)
        self.items = []
        self.offered = 0

    def offer(self, tensor):
        self.offered += 1
        if len(self.items) < self.size:
            self.items.append(tensor)
        elif (slot := self.rng.randrange(self.offered)) < self.size:
            self.items[slot] = tensor


lengths = random.Random(55)
weight = torch.randn(160, 320, device="cuda")
reservoir = Reservoir(80, seed=56)
for _ in range(800):
    inputs = torch.randn(lengths.randint(16, 128), 160, device="cuda")
    reservoir.offer(torch.relu(inputs @ weight))
scale = torch.cat(reservoir.items).amax(dim=0) / 127
print(tuple(scale.shape))
