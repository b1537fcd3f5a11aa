"""Takes CuPy's pool through its paces, with pauses for stages.py. It launches no kernel."""

import sys
import threading

import cupy

import cumemtrace

pool = cupy.get_default_memory_pool()
arrays = []


def pause():
    cumemtrace.mark("stage")
    print("stage", pool.used_bytes(), pool.total_bytes(), flush=True)
    sys.stdin.readline()


def allocate(*sizes):
    arrays.extend(cupy.empty(size, dtype=cupy.uint8) for size in sizes)


class Counter(cupy.cuda.MemoryHook):
    calls = 0

    def malloc_postprocess(self, **facts):
        self.calls += 1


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
