// The driver's pool takes 32 MiB for its first block.
// report: processes.0.pools.0.name=cudaMallocAsync processes.0.pools.0.reserved=33554432
// report: processes.0.pools.0.in_use=1000 processes.0.pools.0.blocks=1
#include "check.h"
#include <cuda_runtime_api.h>

int main(void)
{
    void *kept, *returned, *plain;
    OK(cudaMallocAsync(&kept, 1000, 0)); // expect: leak count=1 bytes=1000
    OK(cudaMallocAsync(&returned, 5000, 0));
    OK(cudaMalloc(&plain, 300)); // expect: leak count=1 bytes=300
    OK(cudaFreeAsync(returned, 0));
}
