// The handle is released, but its mapping keeps the memory. Addresses alone hold none.
// link: driver no-runtime
#include "virtual.h"

int main(void)
{
    CUmemGenericAllocationHandle handle;
    CUdeviceptr base;
    start_cuda();
    OK(cuMemAddressReserve(&base, 2 * PAGE, 0, 0, 0)); // expect: retained resource=address-range
    // expect: leak resource=mapped count=1 bytes=2097152
    OK(cuMemCreate(&handle, PAGE, &on_device, 0));
    OK(cuMemMap(base, PAGE, 0, handle, 0));
    OK(cuMemMap(base + PAGE, PAGE, 0, handle, 0));
    OK(cuMemRelease(handle));
    OK(cuMemUnmap(base, PAGE));
}
