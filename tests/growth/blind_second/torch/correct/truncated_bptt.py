"""Trains a recurrent model on an endless signal.
The state is detached after each window of 20 steps, which frees the window's graph."""

import torch
from torch import nn

WINDOW = 20


def main():
    cell = nn.Linear(128, 128).cuda()
    optimizer = torch.optim.SGD(cell.parameters(), lr=0.01)
    state = torch.zeros(16, 128, device="cuda")
    loss = 0
    for step in range(1, 231):
        state = torch.tanh(cell(state) + torch.randn_like(state))
        loss = loss + state.mean()
        if step % WINDOW == 0:
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            state, loss = state.detach(), 0


if __name__ == "__main__":
    main()
