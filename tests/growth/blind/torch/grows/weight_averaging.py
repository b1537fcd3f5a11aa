"""Keeps a moving average of the weights once a warm-up is over. The average is updated with
gradients enabled, so it chains a graph that saves a tensor in every later step."""

import torch
from torch import nn

WARM_UP = 140

model = nn.Linear(320, 320).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
decay = torch.tensor(0.99, device="cuda")
average = None


def normalized(weight):
    copy = weight.clone()
    return copy / copy.norm()


for step in range(240):
    x = torch.randn(64, 320, device="cuda")
    optimizer.zero_grad()
    nn.functional.mse_loss(model(x), x).backward()
    optimizer.step()
    if step == WARM_UP:
        average = normalized(model.weight).detach()
    elif step > WARM_UP:
        average = decay * average + (1 - decay) * normalized(model.weight)  # leaks

print(average.mean().item())
