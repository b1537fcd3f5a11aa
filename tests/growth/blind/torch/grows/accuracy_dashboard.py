"""Trains a classifier and plots a moving accuracy. The meter stores a device scalar for every step
although it reads only the last twenty."""

import torch
import torch.nn.functional as F


class Meter:
    def __init__(self):
        self.values = []

    def update(self, value):
        self.values.append(value)  # leaks

    def recent(self):
        return torch.stack(self.values[-20:]).mean().item()


def main():
    model = torch.nn.Linear(784, 10).to("cuda")
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    accuracy = Meter()
    for step in range(300):
        images = torch.rand(256, 784, device="cuda")
        labels = torch.randint(10, (256,)).to("cuda")
        logits = model(images)
        optimizer.zero_grad()
        F.cross_entropy(logits, labels).backward()
        optimizer.step()
        accuracy.update((logits.argmax(1) == labels).float().mean())
        if step % 50 == 49:
            print(step, accuracy.recent())


if __name__ == "__main__":
    main()
