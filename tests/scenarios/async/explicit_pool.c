// A pool may be trimmed, and destroyed before its blocks are freed. One block never is.
#include "check.h"
#include <cuda_runtime_api.h>

int main(void)
{
    struct cudaMemPoolProps on_device = {cudaMemAllocationTypePinned,
                                         .location = {cudaMemLocationTypeDevice, 0}};
    cudaMemPool_t pool, spare;
    void *late, *lost;
    OK(cudaMemPoolCreate(&pool, &on_device));
    OK(cudaMemPoolCreate(&spare, &on_device)); // expect: retained resource=memory-pool count=1
    OK(cudaMallocFromPoolAsync(&late, 1000, pool, 0));
    // expect: leak resource=device device=0 count=1 bytes=2000
    OK(cudaMallocFromPoolAsync(&lost, 2000, pool, 0));
    OK(cudaMemPoolTrimTo(pool, 0));
    OK(cudaMemPoolDestroy(pool));
    OK(cudaFreeAsync(late, 0));
}
