// A program may count on cudaFree to wait for the work before it.
#include "check.h"

#include <cuda_runtime_api.h>

#include <stdatomic.h>
#include <unistd.h>

static atomic_int done;

static void work(void *unused)
{
    (void)unused;
    usleep(100000);
    done = 1;
}

int main(void)
{
    void *block;
    cudaStream_t stream;
    OK(cudaMalloc(&block, 4096));
    OK(cudaStreamCreate(&stream));
    OK(cudaLaunchHostFunc(stream, work, NULL));
    OK(cudaFree(block));
    int has_waited = done;
    OK(cudaStreamDestroy(stream));
    return !has_waited;
}
