"""Calls start() before or after a framework is imported and used, and prints what it then sees."""

import gc
import json
import sys

import cumemtrace

framework, when = sys.argv[1:]
if when == "before":
    cumemtrace.start()
if framework == "torch":
    import torch

    def make(size):
        return torch.empty(size, dtype=torch.uint8, device="cuda")

    in_use, reserved = torch.cuda.memory_allocated, torch.cuda.memory_reserved
else:
    import cupy

    def make(size):
        return cupy.empty(size, dtype="uint8")

    pool = cupy.get_default_memory_pool()
    in_use, reserved = pool.used_bytes, pool.total_bytes

weights = [make(4096) for _ in range(30)]
dropped = make(1 << 20)
gc.freeze()  # The module gc no longer lists what is there so far.
weights += [make(4096) for _ in range(20)]
cumemtrace.start()
del dropped
with cumemtrace.trial() as trial:
    kept = make(8192)
    make(16384)
live = cumemtrace.snapshot()
facts = {
    "unfreed": [(entry.bytes, entry.site.source) for entry in trial.unfreed],
    "held": {holder.path: holder.bytes for holder in live.held_by},
    "stackless": sum(entry.bytes for entry in live if not entry.stack),
    "reserved": [reserved(), cumemtrace.totals().bytes],
    "in_use": [in_use(), cumemtrace.totals().pool_bytes],
}
print(json.dumps(facts))
