"""Builds causal masks on demand for padded lengths. An LRU cache holds at most 24 of them."""

import random
from functools import lru_cache

import torch


@lru_cache(maxsize=24)
def causal_mask(length):
    return torch.ones(length, length, dtype=torch.bool, device="cuda").triu(1)


def attend(length):
    query = torch.randn(length, 32, device="cuda")
    scores = (query @ query.T).masked_fill(causal_mask(length), float("-inf"))
    return scores.softmax(-1) @ query


def main():
    rng = random.Random(41)
    for _ in range(220):
        attend(8 * rng.randint(2, 64))
    print(causal_mask.cache_info())


if __name__ == "__main__":
    main()
