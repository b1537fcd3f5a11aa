"""Listens to an audio stream with a recurrent model. It runs with gradients enabled and carries the
state forward, so the graph reaches back to the first frame."""

import torch
from torch import nn


class Spotter(nn.Module):
    def __init__(self):
        super().__init__()
        self.listen = nn.Linear(80, 256)
        self.recall = nn.Linear(256, 256, bias=False)
        self.classify = nn.Linear(256, 12)
        self.state = torch.zeros(8, 256, device="cuda")

    def forward(self, frame):
        self.state = torch.tanh(self.listen(frame) + self.recall(self.state))  # leaks
        return self.classify(self.state)


def microphone(frames):
    for _ in range(frames):
        yield torch.randn(8, 80)


spotter = Spotter().cuda().eval()
for audio in microphone(450):
    scores = spotter(audio.cuda()).detach().cpu()
print(tuple(scores.shape))
