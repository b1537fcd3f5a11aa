"""Device memory for test programs, straight from the driver, with nothing but ctypes."""

import ctypes

driver = ctypes.CDLL("libcuda.so.1")
context = ctypes.c_void_p()
assert driver.cuInit(0) == 0
assert driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0


def allocate(size):
    address = ctypes.c_uint64()
    assert driver.cuCtxSetCurrent(context) == 0
    assert driver.cuMemAlloc_v2(ctypes.byref(address), ctypes.c_size_t(size)) == 0
    return address


def free(address):
    assert driver.cuMemFree_v2(address) == 0


class Buffer:
    def __init__(self, size):
        self.address = allocate(size)

    def __del__(self, free=driver.cuMemFree_v2):
        free(self.address)
