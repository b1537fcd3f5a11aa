"""A search over a network's width. To report the best trial, it keeps each model and its loss."""

import torch
from torch import nn

import cumemtrace

results = []


def build(width):
    layers = [nn.Linear(784, width), nn.ReLU(), nn.Linear(width, 10)]
    return nn.Sequential(*layers).cuda()


def train(model, images, labels):
    optimizer = torch.optim.Adam(model.parameters())
    for batch, answers in zip(images.split(512), labels.split(512)):
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(batch), answers).backward()
        optimizer.step()


def search(images, labels):
    for number in range(24):
        with cumemtrace.trial() as trial:
            model = build(width=2048 + 512 * (number * 5 % 7))
            train(model, images, labels)
            scores = model(images)  # largest
            results.append((nn.functional.cross_entropy(scores, labels), model))  # kept
    print(trial.unfreed)


search(torch.randn(4096, 784, device="cuda"), torch.randint(10, (4096,), device="cuda"))
