"""Scores candidate lists and records malformed requests. A recorded exception keeps its traceback,
and with it the tensors of the call that failed."""

import random

import torch

scorer = torch.nn.Linear(192, 1).cuda()
failures = []


@torch.no_grad()
def rank(request):
    candidates = torch.randn(request["candidates"], 192, device="cuda")
    scores = scorer(candidates).squeeze(1)
    if request["limit"] <= 0:
        raise ValueError("limit must be positive")
    return scores.sigmoid()[: request["limit"]].cpu()


def serve(count):
    rng = random.Random(404)
    for _ in range(count):
        request = {"candidates": rng.randint(100, 2000), "limit": rng.randrange(30)}
        try:
            rank(request)
        except ValueError as error:
            failures.append(error)  # leaks


serve(700)
print(len(failures), "requests failed")
