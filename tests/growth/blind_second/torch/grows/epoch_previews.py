"""Saves a small preview after each epoch of an autoencoder.
The preview is a view, so it keeps that epoch's whole reconstruction alive."""

import torch
from torch import nn


def train_epoch(model, optimizer):
    for _ in range(12):
        batch = torch.rand(64, 784, device="cuda")
        optimizer.zero_grad()
        nn.functional.mse_loss(model(batch), batch).backward()
        optimizer.step()


def main():
    model = nn.Sequential(nn.Linear(784, 32), nn.ReLU(), nn.Linear(32, 784)).cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    test_set = torch.rand(2000, 784, device="cuda")
    previews = []
    for _epoch in range(8):
        train_epoch(model, optimizer)
        with torch.no_grad():
            previews.append(model(test_set)[:4])  # leaks
    print(torch.cat(previews).cpu().shape)


if __name__ == "__main__":
    main()
