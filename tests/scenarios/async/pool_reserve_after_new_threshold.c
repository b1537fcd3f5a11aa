// The pool shrinks with no allocation or free since the last wait.
// report: processes.0.pools.0.reserved=1000..67108864 processes.0.pools.0.in_use=1000
#include "check.h"
#include <cuda_runtime_api.h>
#include <stdint.h>

static void wait_with_threshold(uint64_t threshold)
{
    cudaMemPool_t pool;
    OK(cudaDeviceGetDefaultMemPool(&pool, 0));
    OK(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &threshold));
    OK(cudaDeviceSynchronize());
}

int main(void)
{
    void *kept, *large;
    OK(cudaMallocAsync(&kept, 1000, 0)); // expect: leak count=1 bytes=1000
    OK(cudaMallocAsync(&large, 100 << 20, 0));
    OK(cudaFreeAsync(large, 0));
    wait_with_threshold(UINT64_MAX);
    wait_with_threshold(0);
}
