"""Simulates a fountain that emits a batch of particles in every frame. Particles die after 70
frames, so their number levels off."""

import random
from collections import deque

import torch

LIFETIME = 70
DT = 1 / 60

random.seed(18)
gravity = torch.tensor([0.0, -9.8, 0.0], device="cuda")
position = torch.empty(0, 3, device="cuda")
velocity = torch.empty(0, 3, device="cuda")
cohorts = deque()

for _ in range(420):
    born = random.randint(200, 900)
    cohorts.append(born)
    dead = cohorts.popleft() if len(cohorts) > LIFETIME else 0
    position = torch.cat([position[dead:], torch.zeros(born, 3, device="cuda")])
    velocity = torch.cat([velocity[dead:], torch.randn(born, 3, device="cuda")])
    velocity.add_(gravity, alpha=DT)
    position.add_(velocity, alpha=DT)

print(len(position), "particles alive")
