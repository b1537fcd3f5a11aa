"""Generates replies with a key-value cache that gains a row for each token. Replies have at most
90 tokens and each starts with an empty cache."""

import random

import torch
from torch import nn

WIDTH = 256


class Decoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.qkv = nn.Linear(WIDTH, 3 * WIDTH)
        self.out = nn.Linear(WIDTH, WIDTH)

    def forward(self, x, cache):
        q, k, v = self.qkv(x).chunk(3, dim=-1)
        if cache is not None:
            k = torch.cat([cache[0], k], dim=1)
            v = torch.cat([cache[1], v], dim=1)
        weights = torch.softmax(q @ k.transpose(1, 2) / WIDTH**0.5, dim=-1)
        return self.out(weights @ v), (k, v)


@torch.inference_mode()
def generate(decoder, tokens):
    x = torch.randn(4, 1, WIDTH, device="cuda")
    cache = None
    for _ in range(tokens):
        x, cache = decoder(x, cache)
    return x.cpu()


random.seed(9)
model = Decoder().cuda().eval()
for _ in range(9):
    generate(model, random.randint(20, 90))
