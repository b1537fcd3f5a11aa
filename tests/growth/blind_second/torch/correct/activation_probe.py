"""Inspects activations on every fifth batch with temporary hooks.
The hooks are removed and their captures dropped after each inspection."""

import torch
from torch import nn


def inspect(model, batch):
    captured = []
    handles = [
        layer.register_forward_hook(lambda _m, _i, out: captured.append(out)) for layer in model
    ]
    try:
        model(batch)
    finally:
        for handle in handles:
            handle.remove()
    return [activation.mean().item() for activation in captured]


@torch.no_grad()
def main():
    model = nn.Sequential(nn.Linear(80, 320), nn.ReLU(), nn.Linear(320, 20)).cuda()
    for step in range(150):
        batch = torch.randn(48, 80, device="cuda")
        if step % 5 == 0:
            inspect(model, batch)
        else:
            model(batch)


if __name__ == "__main__":
    main()
