"""Serves a transformer layer in bfloat16. The leak: a cache of answers that is never emptied."""

import sys

import torch
from torch import nn

LEAK = "leak" in sys.argv

layer = nn.TransformerEncoderLayer(256, 4, 512, dropout=0, batch_first=True)
layer.to("cuda", torch.bfloat16)
answers = {}
for request in range(100):
    tokens = torch.randn(4, 128, 256, device="cuda", dtype=torch.bfloat16)
    answer = layer(tokens)  # kept
    answers[request if LEAK else request % 2] = answer
print(len(answers))
