"""Keeps replacing arrays on several threads until its input ends, and checks what it has."""

import collections
import gc
import sys
import threading
import time

import cupy

is_over = False


def work():
    recent = collections.deque(maxlen=50)
    while not is_over:
        recent.append(cupy.empty(1024, "uint8"))
        assert len(tuple(array.data.ptr for array in recent)) == len(recent)
        time.sleep(0.0005)


threads = [threading.Thread(target=work) for _ in range(4)]
for thread in threads:
    thread.start()
print("ready", flush=True)
sys.stdin.read()
is_over = True
for thread in threads:
    thread.join()
assert gc.isenabled()
assert cupy.get_default_memory_pool().used_bytes() == 0
print("right")
