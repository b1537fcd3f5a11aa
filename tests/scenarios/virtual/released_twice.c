// A handle is released twice while its memory is still mapped.
// link: driver no-runtime
// simulator-only: a GPU's driver need not survive it
#include "virtual.h"

int main(void)
{
    CUmemGenericAllocationHandle handle;
    CUdeviceptr base;
    start_cuda();
    OK(cuMemAddressReserve(&base, PAGE, 0, 0, 0));
    OK(cuMemCreate(&handle, PAGE, &on_device, 0)); // at: made
    OK(cuMemMap(base, PAGE, 0, handle, 0));
    OK(cuMemRelease(handle));   // at: first
    TRUE(cuMemRelease(handle)); // expect: double-free history=alloc@made,free@first,free
    OK(cuMemUnmap(base, PAGE));
    OK(cuMemAddressFree(base, PAGE));
}
