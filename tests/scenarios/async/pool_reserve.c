// The driver's pool takes 32 MiB for its first block.
// report: processes.0.pools.0.name=cudaMallocAsync processes.0.pools.0.reserved=33554432
// report: processes.0.pools.0.in_use=1024 processes.0.pools.0.blocks=2
#include "check.h"
#include <cuda_runtime_api.h>

int main(void)
{
    void *kept, *returned, *named, *plain;
    cudaMemPool_t pool;
    OK(cudaMallocAsync(&kept, 1000, 0)); // expect: leak count=1 bytes=1000
    OK(cudaMallocAsync(&returned, 5000, 0));
    OK(cudaDeviceGetDefaultMemPool(&pool, 0));
    OK(cudaMallocFromPoolAsync(&named, 24, pool, 0)); // expect: leak count=1 bytes=24
    OK(cudaMalloc(&plain, 300));                      // expect: leak count=1 bytes=300
    OK(cudaFreeAsync(returned, 0));
}
