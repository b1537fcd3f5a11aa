"""Trains a policy on episodes of random length. Rewards are cleared after each update but the
entropy terms are not, and each keeps the tensors that its graph saved."""

import random

import torch
from torch import nn


class Agent:
    def __init__(self):
        self.policy = nn.Sequential(nn.Linear(64, 6), nn.LogSoftmax(dim=1)).cuda()
        self.optimizer = torch.optim.SGD(self.policy.parameters(), lr=0.01)
        self.log_probs, self.rewards, self.entropies = [], [], []

    def act(self, observation, action):
        log_probs = self.policy(observation)
        self.log_probs.append(log_probs[:, action].mean())
        self.entropies.append(-(log_probs.exp() * log_probs).sum())  # leaks

    def learn(self):
        returns = torch.tensor(self.rewards, device="cuda")
        self.optimizer.zero_grad()
        (-(torch.stack(self.log_probs) * returns).sum()).backward()
        self.optimizer.step()
        self.log_probs.clear()
        self.rewards.clear()


rng = random.Random(500)
agent = Agent()
for _ in range(22):
    for _ in range(rng.randint(6, 28)):
        agent.act(torch.randn(32, 64, device="cuda"), rng.randrange(6))
        agent.rewards.append(rng.random())
    agent.learn()
print("last entropy", agent.entropies[-1].item())
