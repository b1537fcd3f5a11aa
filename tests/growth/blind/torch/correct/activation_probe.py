"""Inspects the activations of every tenth batch with forward hooks. The hooks are removed after
each inspection and overwrite one entry for each layer."""

import contextlib

import torch
from torch import nn

latest = {}


@contextlib.contextmanager
def probing(model):
    def remember(module, _inputs, output):
        latest[module] = output.detach()

    handles = [layer.register_forward_hook(remember) for layer in model]
    try:
        yield
    finally:
        for handle in handles:
            handle.remove()


net = nn.Sequential(nn.Linear(200, 400), nn.Tanh(), nn.Linear(400, 400), nn.Tanh()).cuda()
with torch.no_grad():
    for index in range(300):
        batch = torch.randn(96, 200, device="cuda")
        with probing(net) if index % 10 == 9 else contextlib.nullcontext():
            net(batch)
print([tuple(value.shape) for value in latest.values()])
