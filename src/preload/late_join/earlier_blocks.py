"""Lists what the pools of PyTorch and CuPy hold. The tracer runs this in a process that it joins.

It leaves lines of "KIND DEVICE ADDRESS SIZE" in `listing`. The kind is S for a segment, T for a
block of PyTorch's and C for one of CuPy's, and a segment comes before its blocks. It imports no
framework, and starts none.
"""

import gc
import operator
import sys
from itertools import chain, compress, repeat, tee

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any


def torch_lines(cuda: "Any") -> "Iterator[str]":
    if not cuda.is_initialized() or cuda.get_allocator_backend() != "native":
        return
    for segment in cuda.memory_snapshot():
        device = segment["device"]
        # An expandable segment is given back in pieces, by handles that PyTorch does not tell.
        if not segment.get("is_expandable"):
            yield f"S {device} {segment['address']} {segment['total_size']}\n"
        for block in segment["blocks"]:
            if block["state"] == "active_allocated":
                yield f"T {device} {block['address']} {block['size']}\n"


def objects_of_type(wanted: type) -> "list[Any]":
    """It is one call of native code, so no other thread meets the references to all objects."""
    objects, again = tee(chain.from_iterable(map(gc.get_objects, [None])))
    return list(compress(objects, map(operator.is_, map(type, again), repeat(wanted))))


def cupy_lines(memory: "Any") -> "Iterator[str]":
    """CuPy's pool does not know the blocks that it has handed out, so their pointers are sought."""
    for pointer in objects_of_type(memory.MemoryPointer):
        block = pointer.mem
        if type(block) is memory.PooledMemory and block.ptr:
            yield f"C {block.device_id} {block.ptr} {block.size}\n"


def list_pools() -> str:
    lines: list[str] = []
    if hasattr(sys.modules.get("torch.cuda"), "memory_snapshot"):
        lines += torch_lines(sys.modules["torch.cuda"])
    if hasattr(sys.modules.get("cupy.cuda.memory"), "PooledMemory"):
        lines += cupy_lines(sys.modules["cupy.cuda.memory"])
    return "".join(lines)


# A collection would pause the job, and free the cycles that may be the very leak.
collects = gc.isenabled()
gc.disable()
try:
    listing = list_pools()
finally:
    if collects:
        gc.enable()
