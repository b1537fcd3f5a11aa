// The old address is not handed out again, so the stale free is caught and the new owner unharmed.
// options: --quarantine 1M
#include "check.h"

#include <cuda_runtime_api.h>

int main(void)
{
    void *old, *young;
    OK(cudaMalloc(&old, 4096)); // at: made
    OK(cudaFree(old));          // at: freed
    OK(cudaMalloc(&young, 4096));
    cudaFree(old); // expect: double-free count=1 history=alloc@made,free@freed,free
    OK(cudaMemset(young, 0, 4096));
    OK(cudaFree(young));

    OK(cudaMallocHost(&old, 100));
    OK(cudaFreeHost(old));
    OK(cudaMallocHost(&young, 100));
    cudaFreeHost(old); // expect: double-free resource=pinned
    OK(cudaFreeHost(young));

    OK(cudaMallocAsync(&old, 200, 0));
    OK(cudaFreeAsync(old, 0));
    OK(cudaMallocAsync(&young, 200, 0));
    cudaFreeAsync(old, 0); // expect: double-free bytes=200
    OK(cudaFreeAsync(young, 0));

    for (int i = 0; i < 100; i++) { // pushes all of them out
        OK(cudaMalloc(&young, 100000));
        OK(cudaFree(young));
    }
    return 0;
}
