// The stale free succeeds and takes the new owner's block, whose own free then fails.
// options: --quarantine 0
#include "check.h"

#include <cuda_runtime_api.h>

int main(void)
{
    void *old, *young;
    OK(cudaMalloc(&old, 4096));   // at: old_made
    OK(cudaFree(old));            // at: old_freed
    OK(cudaMalloc(&young, 4096)); // at: young_made
    cudaFree(old);                // at: stale
    // expect: double-free count=1 hint~--quarantine
    // also: history=alloc@old_made,free@old_freed,alloc@young_made,free@stale,free
    cudaFree(young);
    return 0;
}
