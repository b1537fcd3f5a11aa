// The first launch gives the driver exit handlers that are younger than any allocation. The late
// free is seen all the same, and nothing touches what those handlers have freed.
// env: MALLOC_PERTURB_=165 GLIBC_TUNABLES=glibc.malloc.tcache_count=0 CUDA_CACHE_DISABLE=1
// ignore: retained resource=library
#include "check.h"

__global__ void fill(int *out)
{
    out[threadIdx.x] = 1;
}

struct Table {
    int *numbers = nullptr;
    ~Table()
    {
        // expect: free-after-teardown count=1 bytes=128 cause=runtime-unloaded
        ANSWERS(cudaFree(numbers), cudaErrorCudartUnloading);
    }
} table;

int main()
{
    OK(cudaMalloc(&table.numbers, 32 * sizeof(int)));
    fill<<<1, 32>>>(table.numbers);
}
