"""Filters camera frames and queues them for an encoder.
The encoder takes nine frames for every ten produced and the queue has no limit."""

from collections import deque

import torch


def denoise(frame):
    return (frame + frame.roll(1, -1)) * 0.5


def encode(frame):
    return (frame * 255).to(torch.uint8).cpu()


def main():
    backlog = deque()
    for tick in range(1, 351):
        frame = torch.rand(3, 90, 160, device="cuda")
        backlog.append(denoise(frame))  # leaks
        if tick % 30 == 0:
            for _ in range(27):
                encode(backlog.popleft())
    while backlog:
        encode(backlog.popleft())


if __name__ == "__main__":
    main()
