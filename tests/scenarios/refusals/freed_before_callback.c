// CUDA refuses the free for being in a callback, but the ledger knows that it is a second one too.
// shared-only: a static runtime does not tell the block
#include "check.h"
#include <cuda_runtime_api.h>

static void when_done(void *block)
{
    ANSWERS(cudaFree(block), cudaErrorNotPermitted); // expect: double-free bytes=4096
}

int main(void)
{
    void *block;
    OK(cudaMalloc(&block, 4096));
    OK(cudaFree(block));
    OK(cudaLaunchHostFunc(0, when_done, block));
    OK(cudaDeviceSynchronize());
}
