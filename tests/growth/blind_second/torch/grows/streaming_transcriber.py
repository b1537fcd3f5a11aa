"""Runs a recurrent encoder over live audio.
Gradients are left on and the state is never detached, so the graph spans the whole stream."""

import torch
from torch import nn


class Encoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.listen = nn.Linear(80, 256)
        self.recur = nn.Linear(256, 256)
        self.register_buffer("state", torch.zeros(4, 256))

    def forward(self, frame):
        self.state = torch.tanh(self.listen(frame) + self.recur(self.state))  # leaks
        return self.state.argmax(-1)


def main():
    encoder = Encoder().cuda().eval()
    for _ in range(240):
        encoder(torch.randn(4, 80, device="cuda")).cpu()


if __name__ == "__main__":
    main()
