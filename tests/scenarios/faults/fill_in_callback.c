// CUDA refuses a memset inside a stream callback too, which is no attempt to free the block.
#include "check.h"
#include <cuda_runtime_api.h>

static void when_done(void *block)
{
    ANSWERS(cudaMemset(block, 0, 4096), cudaErrorNotPermitted);
}

int main(void)
{
    void *p;
    OK(cudaMalloc(&p, 4096)); // expect: leak count=1 bytes=4096 history=alloc hint=absent
    OK(cudaLaunchHostFunc(0, when_done, p));
    OK(cudaDeviceSynchronize());
}
