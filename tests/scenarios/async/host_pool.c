// A pool on the host hands out pinned memory, which is no part of the GPU's peak.
// report: processes.0.peak_bytes=0
#include "check.h"
#include <cuda_runtime_api.h>

int main(void)
{
    struct cudaMemPoolProps on_host = {cudaMemAllocationTypePinned,
                                       .location = {cudaMemLocationTypeHostNuma, 0}};
    cudaMemPool_t pool;
    void *p;
    OK(cudaMemPoolCreate(&pool, &on_host));
    OK(cudaMallocFromPoolAsync(&p, 1000, pool, 0));
    OK(cudaFreeAsync(p, 0));
    OK(cudaMallocFromPoolAsync(&p, 2000, pool, 0)); // expect: leak resource=pinned bytes=2000
    OK(cudaMemPoolDestroy(pool));
}
