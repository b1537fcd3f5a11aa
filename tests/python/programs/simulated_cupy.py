"""Runs a script with CuPy's pool on the simulator.

CuPy holds NVIDIA's static runtime, which cannot run there, so the four runtime calls that the pool
makes are led to the driver before the pool's module takes them from their capsules.
"""

import ctypes
import runpy
import sys
from ctypes import c_int, c_size_t, c_uint64, c_void_p, py_object

from cupy_backends.cuda.api import runtime

import gpu

set_pointer = ctypes.PYFUNCTYPE(c_int, py_object, c_void_p)(
    ("PyCapsule_SetPointer", ctypes.pythonapi)
)
functions = {
    "getDevice": ctypes.CFUNCTYPE(c_int)(lambda: 0),
    "getDeviceCount": ctypes.CFUNCTYPE(c_int)(lambda: 1),
    "malloc": ctypes.CFUNCTYPE(c_uint64, c_size_t)(lambda size: gpu.allocate(size).value),
    "free": ctypes.CFUNCTYPE(py_object, c_uint64)(lambda address: gpu.free(c_uint64(address))),
}
for name, function in functions.items():
    set_pointer(runtime.__pyx_capi__[name], function)
    ctypes.pythonapi.Py_IncRef(py_object(function))  # it is called until the very end

runpy.run_path(sys.argv[1], run_name="__main__")
