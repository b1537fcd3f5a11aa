"""Takes CuPy's pool through its paces, with pauses for stages.py. It launches no kernel."""

import sys
import threading

import cupy
import numpy

import cumemtrace

pool = cupy.get_default_memory_pool()
arrays = []


def pause(*others):
    cumemtrace.mark("stage")
    pools = [pool, *others]
    used, total = sum(one.used_bytes() for one in pools), sum(one.total_bytes() for one in pools)
    print("stage", used, total, flush=True)
    sys.stdin.readline()


def allocate(*sizes):
    arrays.extend(cupy.empty(size, dtype=cupy.uint8) for size in sizes)


class Counter(cupy.cuda.MemoryHook):
    calls = frees = 0

    def malloc_postprocess(self, **facts):
        self.calls += 1

    def free_preprocess(self, **facts):
        self.frees += 1


allocate(0, 1, 1000, 3 << 20)
pause()
del arrays[-1]
thread = threading.Thread(target=allocate, args=(1 << 20, 70000))
thread.start()
thread.join()
pause()
with Counter() as counter:
    allocate(5000, 6000)
assert counter.calls == 2
assert not cupy.cuda.memory_hook.get_memory_hooks()
pause()
del arrays[:3]
pool.free_all_blocks()
pause()

# The other ways into the pool and out of it.
freed = pool.malloc(3000)
freed.mem.free()
single = cupy.cuda.memory.SingleDeviceMemoryPool()
arrays += [pool.malloc(size=700), pool.malloc(numpy.int64(9000)), single.malloc(1100)]
pause(single)
del freed
with Counter() as counter:
    del arrays[-3:]
assert counter.frees == 3
pause(single)
