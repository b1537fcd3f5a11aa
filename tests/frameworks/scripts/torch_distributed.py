"""One rank of a data-parallel job. The leak: each step's reduced metrics are kept."""

import os
import sys
import tempfile

import torch
from torch import distributed, nn

LEAK = "leak" in sys.argv
RANK, RANKS = int(os.environ.get("RANK", "0")), int(os.environ.get("WORLD_SIZE", "1"))

torch.cuda.set_device(RANK)
meeting = f"file://{tempfile.gettempdir()}/meeting-{os.getppid()}"
distributed.init_process_group("nccl", meeting, rank=RANK, world_size=RANKS)
model = nn.parallel.DistributedDataParallel(nn.Linear(256, 256).cuda())
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
history = []
for _ in range(100):
    outputs = model(torch.randn(16, 256, device="cuda"))
    optimizer.zero_grad()
    outputs.square().mean().backward()
    optimizer.step()
    metrics = outputs.detach().mean(0)  # kept
    distributed.all_reduce(metrics)
    history.append(metrics if LEAK else metrics.cpu())
distributed.destroy_process_group()
print(len(history))
