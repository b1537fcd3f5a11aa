// Handles are released as soon as they are mapped. One unmap ends several mappings, even after
// a reset, and memory that is mapped twice lasts until both are gone.
// link: driver no-runtime
// report: processes.0.peak_bytes=6291456
#include "virtual.h"

int main(void)
{
    CUmemGenericAllocationHandle handle, again;
    CUdeviceptr base;
    start_cuda();
    OK(cuMemAddressReserve(&base, 4 * PAGE, 0, 0, 0));
    for (int page = 0; page < 3; page++) {
        OK(cuMemCreate(&handle, PAGE, &on_device, 0));
        OK(cuMemMap(base + page * PAGE, PAGE, 0, handle, 0));
        OK(cuMemRelease(handle));
    }
    OK(cuMemRetainAllocationHandle(&again, (void *)base));
    OK(cuMemMap(base + 3 * PAGE, PAGE, 0, again, 0));
    OK(cuMemRelease(again));
    OK(cuMemUnmap(base, PAGE));
    OK(cuDevicePrimaryCtxReset(0));
    start_cuda();
    OK(cuMemUnmap(base + PAGE, 3 * PAGE));
    OK(cuMemAddressFree(base, 4 * PAGE));
}
