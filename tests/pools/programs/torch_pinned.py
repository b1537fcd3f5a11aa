"""Keeps a view of each pinned batch with `leak`, and compares the totals with PyTorch's."""

import json
import sys

import torch
from torch.utils.data import DataLoader, TensorDataset

import cumemtrace

LEAK = "leak" in sys.argv
rows = TensorDataset(torch.ones(1600, 300))
loader = DataLoader(rows, batch_size=16, pin_memory=True, num_workers=1)
samples = []
for (batch,) in loader:  # kept
    batch.cuda(non_blocking=True).sum()
    samples.append(batch[0] if LEAK else batch[0].tolist())

torch.cuda.synchronize()
statistics = torch.cuda.host_memory_stats()
pinned = cumemtrace.totals().pool_bytes - torch.cuda.memory_allocated()
print(json.dumps({"reserved": statistics["allocated_bytes.current"], "in_use": pinned}))
