// The free in the callback is refused, and a later one succeeds. The refusal can fail the gate.
// options: --fail-on refused-call
// shared-only: a static runtime does not tell the block
// status: 23
#include "check.h"
#include <cuda_runtime_api.h>

static void when_done(void *block)
{
    // expect: refused-call bytes=4096 hint~800 hint~callback history=alloc@made,free
    ANSWERS(cudaFree(block), cudaErrorNotPermitted);
}

int main(void)
{
    void *block;
    OK(cudaMalloc(&block, 4096)); // at: made
    OK(cudaLaunchHostFunc(0, when_done, block));
    OK(cudaDeviceSynchronize());
    OK(cudaFree(block));
}
