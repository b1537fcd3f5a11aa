"""Runs a convolutional model on images that a background thread uploads. The queue between them
holds at most six batches."""

import queue
import random
import threading

import torch
from torch import nn


def produce(batches, count):
    rng = random.Random(7)
    try:
        for _ in range(count):
            batches.put(torch.zeros(rng.randint(1, 12), 3, 48, 48).to("cuda"))
    finally:
        batches.put(None)


def main():
    model = nn.Sequential(
        nn.Conv2d(3, 16, 3, padding=1), nn.ReLU(), nn.AdaptiveAvgPool2d(1), nn.Flatten()
    )
    model.cuda().eval()
    batches = queue.Queue(maxsize=6)
    loader = threading.Thread(target=produce, args=(batches, 250), daemon=True)
    loader.start()
    seen = 0
    with torch.no_grad():
        while (images := batches.get()) is not None:
            seen += len(model(images).cpu())
    loader.join()
    print(seen, "images")


if __name__ == "__main__":
    main()
