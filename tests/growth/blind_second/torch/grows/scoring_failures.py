"""Scores documents and records failures for a final report.
Each saved exception holds its traceback, and with it the failed call's tensors."""

import random

import torch


def score(weights, tokens, language):
    hidden = torch.randn(tokens, 256, device="cuda") @ weights
    if language == "unknown":
        raise ValueError("no scoring head for this language")
    return hidden.mean().item()


def main():
    rng = random.Random(12)
    weights = torch.randn(256, 256, device="cuda")
    failures = []
    for _ in range(450):
        language = rng.choices(["en", "de", "unknown"], [70, 26, 4])[0]
        try:
            score(weights, rng.randint(50, 900), language)
        except ValueError as error:
            failures.append(error)  # leaks
    print(f"{len(failures)} documents failed")


if __name__ == "__main__":
    main()
