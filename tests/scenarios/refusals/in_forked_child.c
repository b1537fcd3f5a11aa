// A forked child cannot free what its parent allocated.
// shared-only: a static runtime refuses by itself, without a call that can be seen
#include "check.h"
#include <cuda_runtime_api.h>

#include <sys/wait.h>

int main(void)
{
    void *block;
    OK(cudaMalloc(&block, 4096));
    if (fork() == 0) {
        // expect: refused-call call=cudaFree hint~forked
        ANSWERS(cudaFree(block), cudaErrorInitializationError);
        _exit(0);
    }
    wait(NULL);
    OK(cudaFree(block));
}
