// A device's size can only be asked while it is current, which at its first allocations it is not.
// simulator-only: needs two devices
// env: CUDASIM_DEVICES=2
// link: driver no-runtime
// report: processes.0.devices.1.device=1 processes.0.devices.1.total_bytes=17179869184
#include "check.h"
#include <cuda.h>

int main(void)
{
    CUcontext first, second;
    CUdeviceptr plain;
    CUmemGenericAllocationHandle handle;
    CUmemAllocationProp where = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                 .location = {CU_MEM_LOCATION_TYPE_DEVICE, 1}};
    OK(cuInit(0));
    OK(cuDevicePrimaryCtxRetain(&first, 0));
    OK(cuDevicePrimaryCtxRetain(&second, 1));
    OK(cuCtxSetCurrent(first));
    for (int i = 0; i < 17; i++) {
        OK(cuMemCreate(&handle, 2 << 20, &where, 0));
        OK(cuMemRelease(handle));
    }
    OK(cuCtxSetCurrent(second));
    OK(cuMemAlloc(&plain, 1000));
    OK(cuMemFree(plain));
}
