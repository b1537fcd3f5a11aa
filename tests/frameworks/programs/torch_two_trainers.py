"""Two threads run backward() at once, and each keeps its gradients."""

import threading

import torch

kept = []
together = threading.Barrier(2)


def loss_of(size):
    weights = torch.ones(size, device="cuda", requires_grad=True)
    loss = weights.sin().sin().sin().sum()
    together.wait()
    return weights, loss


def train_small():
    for _ in range(50):
        weights, loss = loss_of(1024)
        loss.backward()  # small
        kept.append(weights.grad)


def train_large():
    for _ in range(50):
        weights, loss = loss_of(65536)
        loss.backward()  # large
        kept.append(weights.grad)


threads = [threading.Thread(target=train) for train in (train_small, train_large)]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
