"""Keeps a queue of negatives for contrastive scoring.
Only the newest 256 are read, but the stored queue is never trimmed."""

import torch
from torch import nn


class Negatives:
    def __init__(self, width):
        self.keys = torch.randn(256, width, device="cuda")

    def push(self, keys):
        self.keys = torch.cat([self.keys, keys.detach()])  # leaks

    def recent(self):
        return self.keys[-256:]


def main():
    encoder = nn.Linear(200, 128).cuda()
    optimizer = torch.optim.SGD(encoder.parameters(), lr=0.03)
    negatives = Negatives(128)
    for _ in range(110):
        queries = encoder(torch.randn(32, 200, device="cuda"))
        optimizer.zero_grad()
        (queries @ negatives.recent().T).logsumexp(1).mean().backward()
        optimizer.step()
        negatives.push(queries)


if __name__ == "__main__":
    main()
