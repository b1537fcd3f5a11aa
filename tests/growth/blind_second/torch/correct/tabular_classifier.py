"""Trains a classifier with Adam. The optimizer state is made once and losses are kept as floats."""

import torch
from torch import nn


def main():
    model = nn.Sequential(nn.Linear(64, 256), nn.ReLU(), nn.Linear(256, 10)).to("cuda")
    optimizer = torch.optim.Adam(model.parameters(), lr=1e-3)
    criterion = nn.CrossEntropyLoss()
    history = []
    for _epoch in range(4):
        for _batch in range(15):
            features = torch.randn(128, 64, device="cuda")
            labels = torch.randint(0, 10, (128,), device="cuda")
            optimizer.zero_grad()
            loss = criterion(model(features), labels)
            loss.backward()
            optimizer.step()
            history.append(loss.item())
    print(f"{len(history)} steps")


if __name__ == "__main__":
    main()
