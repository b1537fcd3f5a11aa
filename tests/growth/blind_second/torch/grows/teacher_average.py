"""Maintains a moving-average teacher once a warm-up is over.
The update is recorded by autograd, so each step's teacher keeps all the earlier ones."""

import torch
from torch import nn

WARM_UP = 90


def main():
    student = nn.Linear(192, 192, bias=False).cuda()
    optimizer = torch.optim.SGD(student.parameters(), lr=0.02)
    teacher = student.weight.detach().clone()
    for step in range(150):
        batch = torch.randn(32, 192, device="cuda")
        target = batch @ teacher.detach().T
        optimizer.zero_grad()
        (student(batch) - target).square().mean().backward()
        optimizer.step()
        if step >= WARM_UP:
            teacher = (0.99 * teacher + 0.01 * student.weight).clamp(-1, 1)  # leaks


if __name__ == "__main__":
    main()
