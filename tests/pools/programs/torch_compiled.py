"""Keeps what a compiled function returns, before and after a break in its graph."""

import torch


@torch.compile(backend="aot_eager")
def activate(values):
    early = torch.tanh(values)
    torch._dynamo.graph_break()
    return early, torch.sigmoid(values)


outputs = []
for _ in range(60):
    values = torch.ones(1000, device="cuda")
    outputs.append(activate(values))  # kept
