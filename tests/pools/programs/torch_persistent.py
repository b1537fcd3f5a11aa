"""Keeps batches at two lines, from a loader whose threads live on from one loop to the next."""

import torch
from torch.utils.data import DataLoader, TensorDataset

rows = TensorDataset(torch.ones(640, 300))
loader = DataLoader(rows, batch_size=16, pin_memory=True, num_workers=1, persistent_workers=True)
print(*next(iter(loader))[0].shape)
print(sum(len(batch) for (batch,) in DataLoader(rows, batch_size=16, num_workers=1)))

batches = iter(loader)
others = []
for _ in range(40):
    others.append(next(batches)[0])  # taken

samples = []
for _ in range(3):
    for (batch,) in loader:  # kept
        batch.cuda(non_blocking=True).sum()
        samples.append(batch[0])
