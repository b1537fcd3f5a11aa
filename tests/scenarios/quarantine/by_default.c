// Without a quarantine each stale free would succeed, and end a block that is never freed again.
#include "check.h"

#include <cuda_runtime_api.h>

static void *young;

int main(void)
{
    void *old;
    OK(cudaMalloc(&old, 4096));   // at: made
    OK(cudaFree(old));            // at: freed
    OK(cudaMalloc(&young, 4096)); // expect: leak bytes=4096
    size_t free_bytes, total_bytes;
    OK(cudaMemGetInfo(&free_bytes, &total_bytes));
    cudaFree(old); // expect: double-free history=alloc@made,free@freed,free

    OK(cudaMallocHost(&old, 100));
    OK(cudaFreeHost(old));
    OK(cudaMallocHost(&young, 100)); // expect: leak bytes=100
    cudaFreeHost(old);               // expect: double-free resource=pinned

    OK(cudaMallocManaged(&old, 200, cudaMemAttachGlobal));
    OK(cudaFree(old));
    OK(cudaMallocManaged(&young, 200, cudaMemAttachGlobal)); // expect: leak bytes=200
    cudaFreeAsync(old, 0);                                   // expect: double-free resource=managed
}
