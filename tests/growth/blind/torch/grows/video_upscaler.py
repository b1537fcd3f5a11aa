"""Upscales video frames and hands them to an encoder that takes one in each tick. Every eighth tick
brings an extra frame, so the unbounded queue falls further and further behind."""

import queue

import torch
import torch.nn.functional as F


def upscale(frame):
    return F.interpolate(frame, scale_factor=2, mode="nearest").clamp_(0, 1)


def encode(frame):
    return (frame * 255).to(torch.uint8).cpu()


def main():
    ready = queue.Queue()
    for tick in range(400):
        for _ in range(2 if tick % 8 == 7 else 1):
            frame = torch.rand(1, 3, 90, 160, device="cuda")
            ready.put(upscale(frame))  # leaks
        encode(ready.get())

    print(ready.qsize(), "frames behind")
    while not ready.empty():
        encode(ready.get())


if __name__ == "__main__":
    main()
