"""DataLoader workers, pinned batches, cuDNN and mixed precision, with an evaluation each epoch.
The leak: the evaluation's running total keeps every batch's graph."""

import sys

import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

LEAK = "leak" in sys.argv

data = TensorDataset(torch.randn(256, 3, 16, 16), torch.randint(10, (256,)))
loader = DataLoader(data, batch_size=16, shuffle=True, num_workers=2, pin_memory=True)
layers = [nn.Conv2d(3, 16, 3), nn.BatchNorm2d(16), nn.ReLU(), nn.Flatten(), nn.Linear(3136, 10)]
model = nn.Sequential(*layers).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
scaler = torch.amp.GradScaler()
total = 0
for _ in range(6):
    for images, labels in loader:
        with torch.autocast("cuda"):
            scores = model(images.cuda(non_blocking=True))
            loss = nn.functional.cross_entropy(scores, labels.cuda(non_blocking=True))
        optimizer.zero_grad()
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
    for images, labels in loader:
        loss = nn.functional.cross_entropy(model(images.cuda()), labels.cuda())  # kept
        total += loss if LEAK else loss.item()
print(total > 0)
