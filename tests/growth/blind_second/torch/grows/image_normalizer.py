"""Normalizes images with memoized statistics.
Tensors hash by identity, so the unbounded cache keeps every image it is given."""

from functools import cache

import torch


@cache  # leaks
def statistics(image):
    return image.mean(), image.std()


def normalize(image):
    mean, spread = statistics(image)
    return (image - mean) / (spread + 1e-6)


def main():
    for index in range(130):
        side = (96, 128, 160)[index % 3]
        image = torch.rand(3, side, side, device="cuda")
        normalize(image).cpu()
    print(statistics.cache_info())


if __name__ == "__main__":
    main()
