// CUDA refuses a free inside a stream callback, so the block stays.
// says: callback
// shared-only: a static runtime does not tell the block; see static_frees_in_callback.c
#include "check.h"
#include <cuda_runtime_api.h>

static void when_done(void *block)
{
    ANSWERS(cudaFree(block), cudaErrorNotPermitted); // at: refused
}

int main(void)
{
    void *p;
    OK(cudaMalloc(&p, 4096)); // expect: leak count=1 bytes=4096 history=alloc,free@refused
    OK(cudaLaunchHostFunc(0, when_done, p));
    OK(cudaDeviceSynchronize());
}
