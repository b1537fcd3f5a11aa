"""Collects transitions in a replay buffer on the device and samples from it.
The buffer drops its oldest entry once it holds 200."""

import random
from collections import deque

import torch
from torch import nn


def main():
    rng = random.Random(3)
    policy = nn.Linear(512, 6).cuda()
    optimizer = torch.optim.SGD(policy.parameters(), lr=0.01)
    replay = deque(maxlen=200)
    for step in range(520):
        replay.append(torch.randn(512, device="cuda"))
        if step < 32 or step % 10:
            continue
        batch = torch.stack(rng.sample(list(replay), 16))
        optimizer.zero_grad()
        policy(batch).square().mean().backward()
        optimizer.step()


if __name__ == "__main__":
    main()
