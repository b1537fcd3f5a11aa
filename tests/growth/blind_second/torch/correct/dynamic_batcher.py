"""Serves requests in batches whose size follows the traffic, up to 64.
Results go back to the host and nothing stays on the device."""

import random

import torch
from torch import nn


def main():
    rng = random.Random(29)
    model = nn.Sequential(nn.Linear(384, 768), nn.SiLU(), nn.Linear(768, 4)).cuda().eval()
    waiting = 0
    served = 0
    for tick in range(200):
        rush_hour = tick >= 140
        waiting += rng.randint(10, 70) if rush_hour else rng.randint(0, 12)
        size = min(waiting, 64)
        if size == 0:
            continue
        with torch.inference_mode():
            answers = model(torch.zeros(size, 384).to("cuda")).softmax(-1).cpu()
        waiting -= size
        served += len(answers)
    print(f"{served} requests served")


if __name__ == "__main__":
    main()
