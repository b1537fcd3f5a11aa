"""Decodes replies token by token with a key cache that lengthens during each reply.
Replies have at most 90 tokens and the cache is dropped after each."""

import random

import torch
from torch import nn


@torch.inference_mode()
def reply(project, length):
    token = torch.randn(1, 256, device="cuda")
    keys = token
    for _ in range(length):
        weights = torch.softmax(token @ keys.T, dim=-1)
        token = project(weights @ keys)
        keys = torch.cat([keys, token])
    return token.cpu()


def main():
    rng = random.Random(17)
    project = nn.Linear(256, 256).cuda()
    for _ in range(6):
        reply(project, rng.randint(20, 90))


if __name__ == "__main__":
    main()
