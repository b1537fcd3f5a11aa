"""Trains a recurrent cell on an endless signal. The graph builds up for 25 steps, and then the
backward pass frees it and the state is detached."""

import torch
from torch import nn


class Cell(nn.Module):
    def __init__(self, inputs, hidden):
        super().__init__()
        self.mix = nn.Linear(inputs + hidden, hidden)

    def forward(self, x, h):
        return torch.tanh(self.mix(torch.cat((x, h), dim=1)))


cell = Cell(32, 192).to("cuda")
optimizer = torch.optim.SGD(cell.parameters(), lr=0.01)
state = torch.zeros(48, 192, device="cuda")
loss = 0.0

for t in range(1, 401):
    state = cell(torch.randn(48, 32, device="cuda"), state)
    loss = loss + state.square().mean()
    if t % 25 == 0:
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        state = state.detach()
        loss = 0.0
