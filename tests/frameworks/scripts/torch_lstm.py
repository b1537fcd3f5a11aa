"""Trains an LSTM and scores it after each step. The leak: the scores keep their graphs, and with
them what cuDNN saved for a backward pass."""

import sys

import torch
from torch import nn

LEAK = "leak" in sys.argv

lstm = nn.LSTM(64, 128, num_layers=2).cuda()
optimizer = torch.optim.Adam(lstm.parameters())
scores = []
for _ in range(80):
    optimizer.zero_grad()
    lstm(torch.randn(32, 16, 64, device="cuda"))[0].square().mean().backward()
    optimizer.step()
    score = lstm(torch.randn(32, 16, 64, device="cuda"))[0].mean()  # kept
    scores.append(score if LEAK else score.item())
print(len(scores))
