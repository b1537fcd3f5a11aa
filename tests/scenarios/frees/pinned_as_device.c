// Pinned memory goes to cudaFree. It stays allocated, but that is the same bug, not a leak too.
// says: cudaFreeHost
#include "check.h"
#include <cuda_runtime_api.h>

int main(void)
{
    void *staging;
    OK(cudaMallocHost(&staging, 4096)); // at: made
    // expect: mismatched-free resource=pinned count=1 bytes=4096 history=alloc@made,free
    ANSWERS(cudaFree(staging), cudaErrorInvalidValue);
}
