"""Applies a vignette to images of arbitrary size, caching the mask for each size. Sizes other than
the few common ones hardly ever repeat, and nothing is evicted."""

import random

import torch

COMMON_SIZES = [(240, 320), (256, 256), (360, 480)]
_masks = {}


def vignette(height, width):
    if (height, width) not in _masks:
        ys = torch.linspace(-1, 1, height, device="cuda")[:, None]
        xs = torch.linspace(-1, 1, width, device="cuda")[None, :]
        _masks[height, width] = torch.exp(-(xs * xs + ys * ys))  # leaks
    return _masks[height, width]


def main():
    rng = random.Random(88)
    for _ in range(500):
        if rng.random() < 0.85:
            size = rng.choice(COMMON_SIZES)
        else:
            size = (rng.randint(100, 600), rng.randint(100, 600))
        image = torch.rand(3, *size, device="cuda")
        image.mul_(vignette(*size))
    torch.cuda.synchronize()


if __name__ == "__main__":
    main()
