"""Calls start() with many tensors alive and a second thread running, and prints what both saw."""

import gc
import json
import os
import sys
import threading
import time

import torch

import cumemtrace

COUNT = 15000


def make(*shape, dtype=torch.float32):
    return torch.empty(shape, dtype=dtype, device="cuda")


# These leave holes, so that the others' addresses are in no order.
spacers = [make(128) for _ in range(COUNT)]
del spacers[::2]
log = [{"wide": make(2, 64), "tall": make(64, 2)} for _ in range(COUNT)]
cache = {str(number): make(128, dtype=torch.int32) for number in range(COUNT)}
del spacers
odd = [[make(1024)[512:], torch.ones(4), torch.eye(2).to_sparse()] for _ in range(20)]
shared = [make(128)._lazy_clone() for _ in range(20)]
# A CUDA graph's output that has been overwritten still has the address, which is now another's.
stale = [[[make(128)]]]
address = stale[0][0][0].data_ptr()
torch._C._free_And_Remove_DeleterFn(stale[0][0][0].untyped_storage()._cdata)
torch._C._set_storage_data_ptr_access_error_msg(stale[0][0][0].untyped_storage()._cdata, "gone")
heir = [[[[[make(128)]]]]]
assert heir[0][0][0][0][0].data_ptr() == address
segments = [make(5 << 20) for _ in range(3)]

made, children = [sys.getallocatedblocks()], []
thresholds, is_starting = gc.get_threshold(), True


def collects():
    return gc.get_threshold() == thresholds


def watch():
    while is_starting:
        made.append(sys.getallocatedblocks())
        if not collects() and not children:
            children.append(os.fork() or os._exit(collects()))
            gc.disable()
        if made[-1] > made[0] + COUNT and segments:  # PyTorch has listed them by now.
            segments.clear()
            torch.cuda.empty_cache()


def wait_for_watcher(frame, event, argument):
    """Python offers the GIL as it enters a function, but a busy machine may not run the watcher."""
    seen = len(made)
    while event == "call" and len(made) < seen + 2:
        time.sleep(0.0001)


def snapshot_in_turns(snapshot=torch.cuda.memory_snapshot, **options):
    sys.setprofile(wait_for_watcher)
    try:
        return snapshot(**options)
    finally:
        sys.setprofile(None)


torch.cuda.memory_snapshot = snapshot_in_turns
sys.setswitchinterval(0.0001)
watcher = threading.Thread(target=watch)
watcher.start()
cumemtrace.start()
is_starting = False
watcher.join()
facts = {
    "objects": max(made) - made[0],
    "most_in_a_slice": max(after - before for before, after in zip(made, made[1:])),
    "is_enabled": gc.isenabled(),
    "collects": [collects(), *(os.waitpid(child, 0)[1] != 0 for child in children)],
    "reserved": [torch.cuda.memory_reserved(), cumemtrace.totals().bytes],
    "held": {holder.path: holder.count for holder in cumemtrace.snapshot().held_by},
}
print(json.dumps(facts))
