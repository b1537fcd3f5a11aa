"""Explains each request with a forward hook that captures features.
The hook is never removed, and each one keeps its capture alive."""

import torch
from torch import nn


def explain(model, image):
    captured = {}

    def keep(_module, _inputs, output):
        if "features" not in captured:
            captured["features"] = output.detach().clone()

    model[0].register_forward_hook(keep)  # leaks
    model(image)
    return captured["features"].abs().mean(0).cpu()


def main():
    model = nn.Sequential(nn.Linear(196, 512), nn.ReLU(), nn.Linear(512, 10)).cuda()
    with torch.no_grad():
        for _ in range(80):
            explain(model, torch.randn(49, 196, device="cuda"))


if __name__ == "__main__":
    main()
