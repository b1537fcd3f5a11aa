// After the reset a new block gets the old one's address. The late free of the old pointer then
// succeeds, and it is the new block's own free that fails.
#include "check.h"

#include <cuda_runtime_api.h>

int main(void)
{
    void *old, *young;
    OK(cudaMalloc(&old, 4096));   // at: old_made
    OK(cudaDeviceReset());        // at: reset
    OK(cudaMalloc(&young, 4096)); // at: young_made
    NEEDS(young == old);
    OK(cudaFree(old)); // at: stale
    // expect: free-after-teardown cause=device-reset site=any
    // also: history=alloc@old_made,teardown@reset,alloc@young_made,free@stale,free
    ANSWERS(cudaFree(young), cudaErrorInvalidValue);
    return 0;
}
