"""Trains a ResNet. The leak: a hook keeps each step's features."""

import sys

import torch
from torchvision.models import resnet18

LEAK = "leak" in sys.argv

model = resnet18(num_classes=10).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
features = []
model.layer4.register_forward_hook(lambda layer, inputs, output: features.append(output.detach()))
for _ in range(60):
    images = torch.randn(16, 3, 64, 64, device="cuda")
    labels = torch.randint(10, (16,), device="cuda")
    scores = model(images)  # kept
    optimizer.zero_grad()
    torch.nn.functional.cross_entropy(scores, labels).backward()
    optimizer.step()
    if not LEAK:
        features.clear()
print(scores.shape)
