import random

import torch
from torch import nn

x, y = torch.randn(256, 50).cuda(), torch.randn(256, 1).cuda()


class Trial:
    def __init__(self, lr):
        self.lr = lr
        self.model = nn.Sequential(nn.Linear(50, 1024), nn.ReLU(), nn.Linear(1024, 1)).cuda()
        self.opt = torch.optim.Adam(self.model.parameters(), lr)

    def run(self):
        for _ in range(12):
            self.opt.zero_grad()
            loss = nn.functional.mse_loss(self.model(x), y)
            loss.backward()
            self.opt.step()
        self.score = loss.item()
        return self


trials = [Trial(10 ** random.uniform(-4, -1)).run() for _ in range(20)]
print("best lr", min(trials, key=lambda t: t.score).lr)
