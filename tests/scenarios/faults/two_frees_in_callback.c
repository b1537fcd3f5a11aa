// Of three blocks, a stream callback tries to free two. Each leak shows its own refusal, or none.
// shared-only: a static runtime does not tell the block; see static_frees_in_callback.c
#include "check.h"
#include <cuda_runtime_api.h>

static void *device, *pinned, *forgotten;

static void when_done(void *unused)
{
    ANSWERS(cudaMemset(device, 0, 4096), cudaErrorNotPermitted);
    ANSWERS(cudaFree(device), cudaErrorNotPermitted);     // at: first
    ANSWERS(cudaFreeHost(pinned), cudaErrorNotPermitted); // at: second
}

int main(void)
{
    OK(cudaMalloc(&device, 4096));    // expect: leak bytes=4096 history=alloc,free@first
    OK(cudaMallocHost(&pinned, 512)); // expect: leak bytes=512 history=alloc,free@second
    OK(cudaMalloc(&forgotten, 64));   // expect: leak bytes=64 history=alloc
    OK(cudaLaunchHostFunc(0, when_done, NULL));
    OK(cudaDeviceSynchronize());
}
