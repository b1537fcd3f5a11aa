// Each refused step of virtual memory is reported with its reason, though all is freed in the end.
// link: driver no-runtime
#include "../virtual/virtual.h"

int main(void)
{
    CUdeviceptr range, block;
    CUmemGenericAllocationHandle memory;
    start_cuda();
    // expect: refused-call call=cuMemAllocManaged hint~"status 1"
    ANSWERS(cuMemAllocManaged(&block, 64, 0x40), CUDA_ERROR_INVALID_VALUE);
    // expect: refused-call call=cuMemCreate
    ANSWERS(cuMemCreate(&memory, 100, &on_device, 0), CUDA_ERROR_INVALID_VALUE);
    OK(cuMemCreate(&memory, PAGE, &on_device, 0));
    OK(cuMemAddressReserve(&range, PAGE, 0, 0, 0));
    OK(cuMemMap(range, PAGE, 0, memory, 0));
    // expect: refused-call call=cuMemMap hint~overlap
    TRUE(cuMemMap(range, PAGE, 0, memory, 0) != CUDA_SUCCESS);
    // expect: refused-call call=cuMemAddressFree hint~"still mapped"
    ANSWERS(cuMemAddressFree(range, PAGE), CUDA_ERROR_INVALID_VALUE);
    OK(cuMemUnmap(range, PAGE));
    OK(cuMemRelease(memory));
    OK(cuMemAddressFree(range, PAGE));
}
