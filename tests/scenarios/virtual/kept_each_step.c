// Each step keeps memory and the range of addresses that it is mapped to. Its bytes count once.
// link: driver no-runtime
// report: growth.groups.0.bytes=2097152 growth.groups.0.count=1
#include "virtual.h"
#include <cumemtrace.h>

static void step(void)
{
    CUmemGenericAllocationHandle handle;
    CUdeviceptr base;
    OK(cuMemAddressReserve(&base, PAGE, 0, 0, 0)); // expect: growth resource=address-range
    OK(cuMemCreate(&handle, PAGE, &on_device, 0)); // expect: leak per_iteration.bytes=2097152
    OK(cuMemMap(base, PAGE, 0, handle, 0));
}

int main(void)
{
    start_cuda();
    for (int i = 0; i < 10; i++) {
        step();
        cumemtrace_mark("step");
    }
}
