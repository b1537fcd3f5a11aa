// Either free function takes either kind of block, and a pool's block outlives a reset.
#include "check.h"
#include <cuda_runtime_api.h>

int main(void)
{
    void *p;
    OK(cudaMallocAsync(&p, 1000, 0));
    OK(cudaFree(p));
    OK(cudaMalloc(&p, 1000));
    OK(cudaFreeAsync(p, 0));
    OK(cudaMallocAsync(&p, 1000, 0));
    OK(cudaDeviceReset());
    OK(cudaFreeAsync(p, 0));
}
