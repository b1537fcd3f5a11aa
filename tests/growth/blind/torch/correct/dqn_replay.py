"""Trains a Q-network from a replay buffer of device tensors. The buffer is a deque of at most 250
transitions, so it stops growing once full."""

import random
from collections import deque

import torch
import torch.nn.functional as F
from torch import nn


def main():
    rng = random.Random(1)
    q_net = nn.Sequential(nn.Linear(512, 128), nn.ReLU(), nn.Linear(128, 4)).cuda()
    optimizer = torch.optim.RMSprop(q_net.parameters(), lr=1e-4)
    replay = deque(maxlen=250)
    state = torch.randn(512, device="cuda")

    for step in range(900):
        following = torch.randn(512, device="cuda")
        replay.append((state, following))
        state = following
        if step < 64 or step % 10:
            continue
        batch = rng.sample(list(replay), 16)
        before = torch.stack([pair[0] for pair in batch])
        after = torch.stack([pair[1] for pair in batch])
        with torch.no_grad():
            target = 1.0 + 0.99 * q_net(after).amax(dim=1)
        optimizer.zero_grad()
        F.smooth_l1_loss(q_net(before)[:, rng.randrange(4)], target).backward()
        optimizer.step()


if __name__ == "__main__":
    main()
