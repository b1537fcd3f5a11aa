// An exit handler that was registered before CUDA's first use runs too late. A worker calls exit.
#include "check.h"
#include <cuda_runtime_api.h>
#include <pthread.h>
#include <stdlib.h>

static void *buffer;

static void clean_up(void)
{
    cudaFree(buffer); // expect: free-after-teardown count=1 bytes=4096 cause=runtime-unloaded
}

static void *give_up(void *unused)
{
    exit(0);
}

int main(void)
{
    pthread_t worker;
    atexit(clean_up);
    OK(cudaMalloc(&buffer, 4096));
    OK(pthread_create(&worker, NULL, give_up, NULL));
    pthread_join(worker, NULL);
}
