"""Fine-tunes a stack of six layers, unfreezing one more every 20 steps. Gradients and optimizer
state grow with each stage and stop once all six are unfrozen."""

import torch
from torch import nn

torch.manual_seed(2)
layers = [nn.Linear(384, 384) for _ in range(6)]
model = nn.Sequential(*(nn.Sequential(layer, nn.ReLU()) for layer in layers)).cuda()
model.requires_grad_(False)
optimizer = torch.optim.Adam(model.parameters(), lr=1e-4)
frozen = list(layers)


def train_step():
    batch = torch.randn(32, 384, device="cuda")
    loss = (model(batch) - batch).abs().mean()
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()


for step in range(170):
    if frozen and step % 20 == 0:
        frozen.pop().requires_grad_(True)
    train_step()
print(f"{len(optimizer.state)} tensors trained")
