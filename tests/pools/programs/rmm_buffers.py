"""Takes buffers from the resource that is named, and keeps one each step with `leak`."""

import contextlib
import json
import sys

import rmm
from rmm import mr

import cumemtrace

LEAK = "leak" in sys.argv
SIZE = 64 << 20
RESOURCES = {
    "pool": lambda: mr.PoolMemoryResource(mr.CudaMemoryResource(), SIZE // 4, SIZE),
    "arena": lambda: mr.ArenaMemoryResource(mr.CudaMemoryResource(), SIZE),
    "bins": lambda: mr.BinningMemoryResource(RESOURCES["pool"](), 10, 13),
    "plain": mr.CudaMemoryResource,
}

counter = mr.StatisticsResourceAdaptor(RESOURCES[sys.argv[1]]())
mr.set_current_device_resource(counter)
second = mr.ArenaMemoryResource(mr.CudaMemoryResource(), 4 << 20) if "second" in sys.argv else None
results = []
for _ in range(0 if "unused" in sys.argv else 100):
    scratch = rmm.DeviceBuffer(size=100_096)
    result = rmm.DeviceBuffer(size=4096)  # kept
    if second:
        rmm.DeviceBuffer(size=256, mr=second)
    results.append(result if LEAK else result.size)
    del scratch, result

if "huge" in sys.argv:
    with contextlib.suppress(MemoryError):
        rmm.DeviceBuffer(size=SIZE)

counts = counter.allocation_counts
print(json.dumps({"rmm": counts.current_bytes, "tracer": cumemtrace.totals().pool_bytes}))
