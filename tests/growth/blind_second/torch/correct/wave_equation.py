"""Steps a wave equation and buffers probe readings on the device.
The readings move to the host every 100 steps and only two time levels are kept."""

import torch


def advance(previous, current):
    laplacian = current.roll(1) + current.roll(-1) - 2 * current
    return 2 * current - previous + 0.25 * laplacian


def main():
    previous = torch.zeros(20000, device="cuda")
    current = torch.rand(20000, device="cuda")
    readings, saved = [], []
    for _ in range(280):
        previous, current = current, advance(previous, current)
        readings.append(current[::100].clone())
        if len(readings) == 100:
            saved.append(torch.stack(readings).cpu())
            readings.clear()
    print(f"{len(saved)} blocks saved, {len(readings)} readings pending")


if __name__ == "__main__":
    main()
