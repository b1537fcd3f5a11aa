"""Lists what the pools of PyTorch and CuPy hold. The tracer runs this in a process that it joins.

`list_pools` gives lines of "KIND DEVICE ADDRESS SIZE". The kind is S for a segment, T for a block
of PyTorch's and C for one of CuPy's, and a segment comes before its blocks. It imports no
framework, and starts none.
"""

import gc
import operator
import os
import sys
from itertools import chain

NEVER_REACHED = 2**31 - 2

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    def instances_of(wanted: type, objects: "list[Any]", frozen_count: int) -> "list[Any]":
        """The tracer provides this."""


def give_way() -> None:
    """As it enters any function, Python hands the GIL to a thread that has waited long enough."""


def torch_lines(cuda: "Any") -> "Iterator[str]":
    if not cuda.is_initialized() or cuda.get_allocator_backend() != "native":
        return
    try:  # If the job records its history, that would take far longer than the blocks.
        segments = cuda.memory_snapshot(include_traces=False)
    except TypeError:
        segments = cuda.memory_snapshot()
    segments.reverse()
    while segments:  # To drop them all at the end would be one long pause.
        segment = segments.pop()
        device = segment["device"]
        # An expandable segment is given back in pieces, by handles that PyTorch does not tell.
        if not segment.get("is_expandable"):
            yield f"S {device} {segment['address']} {segment['total_size']}\n"
        for block in segment["blocks"]:
            if block["state"] == "active_allocated":
                yield f"T {device} {block['address']} {block['size']}\n"


def objects_of_type(wanted: type) -> "Iterator[Any]":
    """It looks only as it is consumed, and runs no Python code."""
    objects = map(gc.get_objects, [None])
    return chain.from_iterable(map(instances_of, [wanted], objects, [gc.get_freeze_count()]))


def cupy_blocks(memory: "Any") -> "Iterator[tuple[int, int, int]]":
    """CuPy's pool does not know the blocks that it has handed out, so their pointers are sought."""
    blocks = map(operator.attrgetter("mem"), objects_of_type(memory.MemoryPointer))
    pooled = filter(memory.PooledMemory.__instancecheck__, blocks)
    return map(operator.attrgetter("device_id", "ptr", "size"), pooled)


def cupy_lines(memory: "Any") -> "Iterator[str]":
    """The list is made in one call of native code, so no object is held while the job goes on."""
    for device, address, size in list(cupy_blocks(memory)):
        if address:
            yield f"C {device} {address} {size}\n"


def pool_lines() -> "Iterator[str]":
    if hasattr(sys.modules.get("torch.cuda"), "memory_snapshot"):
        yield from torch_lines(sys.modules["torch.cuda"])
    if hasattr(sys.modules.get("cupy.cuda.memory"), "PooledMemory"):
        yield from cupy_lines(sys.modules["cupy.cuda.memory"])


def list_pools() -> str:
    """A collection would pause the job, and free the cycles that may be the very leak."""
    if "torch.cuda" not in sys.modules and "cupy.cuda.memory" not in sys.modules:
        return ""
    # Jobs switch the collector on and off themselves, so that switch is left to them.
    to_restore = [gc.get_threshold()[0]]

    def undo() -> None:
        while to_restore:
            threshold = to_restore.pop()
            if gc.get_threshold()[0] == NEVER_REACHED:
                gc.set_threshold(threshold)

    os.register_at_fork(after_in_child=undo)  # The job goes on meanwhile.
    gc.set_threshold(NEVER_REACHED)
    try:
        return "".join(pool_lines())
    finally:
        undo()
