// Each leak names its device. A reset ends only the current device's blocks, and a block may be
// freed while another device is current.
// simulator-only: it needs two devices
// env: CUDASIM_DEVICES=2
#include "check.h"
#include <cuda_runtime_api.h>

int main(void)
{
    void *on_first, *on_second, *kept;
    OK(cudaSetDevice(0));
    OK(cudaMalloc(&on_first, 1000)); // expect: leak device=0 count=1 bytes=1000
    OK(cudaMalloc(&kept, 3000));
    OK(cudaSetDevice(1));
    OK(cudaMalloc(&on_second, 2000)); // expect: leak device=1 count=1 bytes=2000
    OK(cudaDeviceReset());
    OK(cudaFree(kept));
}
