"""Runs out of memory with much reserved and little in use, and recovers."""

import torch

MIB = 1 << 20


def allocate(size):
    return torch.empty(size, dtype=torch.uint8, device="cuda")


torch.cuda.set_per_process_memory_fraction(280 * MIB / torch.cuda.mem_get_info()[1])
allocate(256 * MIB)
pieces = [allocate(16 * MIB) for _ in range(16)][::4]
try:
    allocate(100 * MIB)
except torch.OutOfMemoryError:
    print("recovered", allocate(MIB).numel())
