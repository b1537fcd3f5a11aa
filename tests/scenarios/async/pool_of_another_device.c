// A block lies on its pool's device, whichever device is current.
// env: CUDASIM_DEVICES=2
// simulator-only: needs two devices
#include "check.h"
#include <cuda_runtime_api.h>

int main(void)
{
    struct cudaMemPoolProps on_second = {cudaMemAllocationTypePinned,
                                         .location = {cudaMemLocationTypeDevice, 1}};
    cudaMemPool_t made, given;
    void *p;
    OK(cudaMemPoolCreate(&made, &on_second));
    OK(cudaDeviceGetDefaultMemPool(&given, 1));
    OK(cudaMallocFromPoolAsync(&p, 1000, made, 0));  // expect: leak device=1 bytes=1000
    OK(cudaMallocFromPoolAsync(&p, 2000, given, 0)); // expect: leak device=1 bytes=2000
    OK(cudaMemPoolDestroy(made));
}
