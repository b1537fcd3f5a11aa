// Asking for an address's handle takes a reference, which is easy to overlook.
// link: driver no-runtime
#include "virtual.h"

int main(void)
{
    CUmemGenericAllocationHandle handle;
    CUdeviceptr base;
    start_cuda();
    OK(cuMemAddressReserve(&base, PAGE, 0, 0, 0));
    // expect: leak resource=mapped device=0 count=1 bytes=2097152
    OK(cuMemCreate(&handle, PAGE, &on_device, 0));
    OK(cuMemMap(base, PAGE, 0, handle, 0));
    OK(cuMemRetainAllocationHandle(&handle, (void *)base));
    OK(cuMemUnmap(base, PAGE));
    OK(cuMemRelease(handle));
    OK(cuMemAddressFree(base, PAGE));
}
