"""Runs each case that is named in a process of its own, forked once PyTorch has been imported."""

import collections
import contextlib
import gc
import os
import sys

import torch
from torch import nn

kept = []


def network(width=256):
    return nn.Sequential(nn.Linear(64, width), nn.ReLU(), nn.Linear(width, 8)).cuda()


def fit(model, steps):
    optimizer = torch.optim.SGD(model.parameters(), 0.1, momentum=0.9)
    for _ in range(steps):
        loss = model(torch.randn(32, 64, device="cuda")).square().mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    return optimizer


def search():
    for trial in range(5):  # the loop of search
        model = network()
        kept.append((model, fit(model, 12 + trial)))


def two_bugs():
    model, total = network(), 0
    for _ in range(40):  # the loop of two_bugs
        hidden = model(torch.randn(512, 64, device="cuda"))
        total += hidden.sum()
        kept.append(torch.ones(256, device="cuda"))


def runs_out():
    torch.cuda.set_per_process_memory_fraction(0.01)
    model = network(4096)
    try:
        while True:  # the loop of runs_out
            kept.append(model(torch.randn(512, 64, device="cuda")).mean())
    except torch.OutOfMemoryError:
        pass


class Deep(nn.Module):
    def forward(self, x):
        for _ in range(40):
            x = torch.tanh(x * 2)
        return x


def too_deep():
    torch.cuda.set_per_process_memory_fraction(0.01)
    with contextlib.suppress(torch.OutOfMemoryError):
        Deep()(torch.ones(torch.cuda.mem_get_info()[1] // 8000, device="cuda", requires_grad=True))


def gathers():
    model = network()
    with torch.no_grad():
        outputs = [model(torch.randn(64, 64, device="cuda")) for _ in range(300)]
    torch.cat(outputs).mean()


def drops_busy_blocks():
    """PyTorch's pools make an event as they free each of these."""
    stream = torch.cuda.Stream()
    outputs = [torch.ones(8, device="cuda") for _ in range(300)]
    copies = [output.to("cpu", non_blocking=True) for output in outputs]
    for output in outputs:
        output.record_stream(stream)
    del copies
    del outputs


def longer_inputs():
    model = network()
    for length in range(16, 116):
        scores = model(torch.randn(16, length, 64, device="cuda"))
        scores.sum().backward()


def window():
    recent = collections.deque(maxlen=1000)
    kept.append(recent)
    for _ in range(300):
        recent.append(torch.ones(4096, device="cuda") * 2)


def streams():
    model = network()
    for _ in range(25):
        with torch.cuda.stream(torch.cuda.Stream()):
            model(torch.randn(8, 64, device="cuda"))


def roll_out(keeps_values):
    policy = network()
    for length in 10, 12, 9, 14, 11, 13, 200:
        choices = []
        for _ in range(length):
            choices.append(policy(torch.randn(512, 64, device="cuda")).mean())
            if keeps_values:
                kept.append(policy(torch.randn(512, 64, device="cuda")).mean())
        torch.stack(choices).sum().backward()


def long_episode():
    roll_out(keeps_values=False)


def keeps_values():
    roll_out(keeps_values=True)


def validates_first():
    model, total = network(), 0
    for _ in range(100):
        total += model(torch.randn(512, 64, device="cuda")).mean()
    fit(model, 60)
    kept.append(total)


def heads_in_turn():
    heads = nn.ModuleList(network() for _ in range(30))
    optimizer = torch.optim.AdamW(heads.parameters())
    for head in heads:
        head(torch.randn(32, 64, device="cuda")).mean().backward()
        optimizer.step()
        optimizer.zero_grad()
    kept.append(optimizer)


# This spares each child the imports of its first optimizer, and the collection of PyTorch's own
# objects at exit.
torch.optim.Adam(nn.Linear(1, 1).parameters())
gc.freeze()
for name in sys.argv[1:]:
    if os.fork() == 0:
        print(name, os.getpid(), flush=True)
        globals()[name]()
        break
    assert os.wait()[1] == 0
