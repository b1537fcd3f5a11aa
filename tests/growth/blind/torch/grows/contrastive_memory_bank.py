"""Trains an encoder against a bank of recent negatives. The bank is trimmed only where it is read,
so the stored tensor gains a batch of rows in every step."""

import torch
import torch.nn.functional as F
from torch import nn


class Contrast(nn.Module):
    def __init__(self, negatives=1024):
        super().__init__()
        self.negatives = negatives
        self.encoder = nn.Linear(256, 128)
        self.register_buffer("bank", torch.randn(negatives, 128))

    def forward(self, views):
        queries = F.normalize(self.encoder(views), dim=1)
        loss = (queries @ self.bank[-self.negatives :].T).logsumexp(dim=1).mean()
        self.bank = torch.cat([self.bank, queries.detach()])  # leaks
        return loss


model = Contrast().cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.03)
for _ in range(180):
    optimizer.zero_grad()
    model(torch.randn(64, 256, device="cuda")).backward()
    optimizer.step()
print(len(model.bank), "rows in the bank")
