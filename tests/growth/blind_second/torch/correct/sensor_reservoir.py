"""Keeps a uniform sample of sensor frames for calibration.
The reservoir holds 60 frames; later ones replace earlier ones."""

import random

import torch


class Reservoir:
    def __init__(self, size):
        self.size = size
        self.seen = 0
        self.frames = []
        self.rng = random.Random(6)

    def offer(self, frame):
        self.seen += 1
        if len(self.frames) < self.size:
            self.frames.append(frame)
        elif (slot := self.rng.randrange(self.seen)) < self.size:
            self.frames[slot] = frame


def main():
    reservoir = Reservoir(60)
    for _ in range(700):
        reservoir.offer(torch.rand(96, 96, device="cuda") * 255)
    print(torch.stack(reservoir.frames).mean(0).shape)


if __name__ == "__main__":
    main()
