"""Usage: python_worker.py OBJECTS SECONDS

Makes so many objects in no order, and then leaks a block in each step for so long.
"""

import ctypes
import random
import sys
import time


class Sample:
    def __init__(self, number: int) -> None:
        self.label, self.tokens = str(number), [number, number + 1]


def main(objects: int, seconds: float) -> None:
    samples = [Sample(number) for number in range(objects // 2)]
    random.shuffle(samples)
    driver, context = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
    driver.cuInit(0)
    driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
    driver.cuCtxSetCurrent(context)
    kept: list[ctypes.c_uint64] = []
    end = time.monotonic() + seconds
    while len(kept) < 30 or time.monotonic() < end:
        kept.append(ctypes.c_uint64())
        driver.cuMemAlloc_v2(ctypes.byref(kept[-1]), ctypes.c_size_t(512))
        time.sleep(0.002)


if __name__ == "__main__":
    main(int(sys.argv[1]), float(sys.argv[2]))
