"""Gathers the embeddings of a validation set to score each of three checkpoints.
They are dropped when each evaluation returns."""

import torch
from torch import nn


@torch.no_grad()
def evaluate(encoder):
    chunks = []
    for _ in range(70):
        chunks.append(encoder(torch.randn(32, 128, device="cuda")))
    embeddings = torch.cat(chunks)
    return (embeddings[:64] @ embeddings.T).mean().item()


def main():
    encoder = nn.Linear(128, 192).cuda()
    scores = []
    for _checkpoint in range(3):
        encoder.reset_parameters()
        scores.append(evaluate(encoder))
    print(f"{len(scores)} checkpoints scored")


if __name__ == "__main__":
    main()
