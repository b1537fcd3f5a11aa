"""Keeps tensors beside lines that look as if they did. The comments are as in kept_tensors.py."""

import threading
from collections import defaultdict

import torch
from torch import nn

PASSES = 30
model = nn.Sequential(nn.Linear(256, 256), nn.Tanh(), nn.Linear(256, 4)).cuda()
weighted = detached = 0
cache, log, shapes, notes, features = {}, defaultdict(list), [], [], []


def batch():
    return torch.ones(64, 256, device="cuda")


def scaled():
    global weighted
    loss = model(batch()).sum()
    extra = loss * 2
    weighted += loss.item() * 64
    weighted += extra  # keeps scaled weighted


def cut_off():
    global detached
    loss = model(batch()).sum()
    extra = loss * 2
    detached += loss.detach()
    detached += extra  # keeps cut_off detached


def store(table, key, value):
    table[key] = value


def stamped(step):
    cache["latest"] = step
    store(cache, step, batch())  # unnamed stamped cache[*]


def measured():
    output = batch()
    same = output
    shapes.append(output.shape)
    shapes.append(same)  # keeps measured shapes[*]


def branched(halves=False):
    output = batch()
    if halves:
        features.append(output.detach().half())
    else:
        plain = output.detach()
        features.append(plain)  # unnamed branched features[*]


def annotated(step):
    notes.append(f"step {step}")
    add = notes.append
    add(batch())  # unnamed annotated notes[*]


class Journal:
    def __init__(self):
        self.history = []


class Trainer:
    def __init__(self):
        self.history, self.journal = [], Journal()

    def aliased(self, step):
        self.journal.history.append(step)
        history = self.history
        history.append(batch())  # unnamed aliased trainer.history[*]


def logged():
    loss = model(batch()).sum()
    log["loss"].append(loss.item())
    log["raw"].append(loss)  # keeps logged log['raw'][*]


def threaded():
    mean = 0
    for _ in range(2 * PASSES):
        loss = model(batch()).sum()
        mean += loss  # keeps threaded mean


thread = threading.Thread(target=threaded)
thread.start()
thread.join()
trainer = Trainer()
for step in range(PASSES):
    scaled(), cut_off(), stamped(step), measured(), annotated(step), logged(), branched()
    trainer.aliased(step)
