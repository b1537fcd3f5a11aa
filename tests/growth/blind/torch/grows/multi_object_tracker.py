"""Tracks objects through a video with an appearance template for each. Tracks that leave the frame
are deleted, but occluded ones move to a table that is never pruned."""

import itertools
import random

import torch


class Tracker:
    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.ids = itertools.count()
        self.active = {}
        self.occluded = {}

    def update(self, frame):
        for _ in range(self.rng.choice([0, 0, 1, 1, 2])):
            self.active[next(self.ids)] = frame[:, :32, :32].clone()
        for track in list(self.active):
            fate = self.rng.random()
            if fate < 0.045:
                del self.active[track]
            elif fate < 0.05:
                self.occluded[track] = self.active.pop(track)  # leaks
        if self.active:
            templates = torch.stack(list(self.active.values()))
            (templates * frame[:, :32, :32]).sum(dim=(1, 2, 3)).cpu()


tracker = Tracker(seed=25)
for _ in range(650):
    tracker.update(torch.rand(16, 96, 96, device="cuda"))
print(len(tracker.active), "active,", len(tracker.occluded), "occluded")
