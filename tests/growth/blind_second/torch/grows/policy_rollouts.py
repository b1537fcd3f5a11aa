"""Trains a policy on short episodes.
The per-episode rewards are cleared after each update but the entropies are not."""

import random

import torch
from torch import nn


class Agent:
    def __init__(self):
        self.net = nn.Linear(24, 4).cuda()
        self.optimizer = torch.optim.SGD(self.net.parameters(), lr=0.01)
        self.rewards = []
        self.entropies = []

    def act(self, observation):
        log_probs = self.net(observation).log_softmax(-1)
        self.rewards.append(log_probs.mean())
        self.entropies.append(-(log_probs.exp() * log_probs).sum().detach())  # leaks

    def update(self):
        self.optimizer.zero_grad()
        (-torch.stack(self.rewards).sum()).backward()
        self.optimizer.step()
        self.rewards.clear()


def main():
    rng = random.Random(14)
    agent = Agent()
    for _episode in range(16):
        for _ in range(rng.randint(5, 20)):
            agent.act(torch.randn(1, 24, device="cuda"))
        agent.update()


if __name__ == "__main__":
    main()
