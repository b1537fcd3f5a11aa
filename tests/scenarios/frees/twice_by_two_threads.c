// A worker frees a buffer that main also believes to be its own.
#include "check.h"
#include <cuda_runtime_api.h>
#include <pthread.h>

static void *consume(void *buffer)
{
    OK(cudaFree(buffer)); // at: first
    return NULL;
}

int main(void)
{
    void *buffer;
    pthread_t worker;
    OK(cudaMallocManaged(&buffer, 128, cudaMemAttachGlobal)); // at: made
    OK(pthread_create(&worker, NULL, consume, buffer));
    OK(pthread_join(worker, NULL));
    // expect: double-free resource=managed count=1 history=alloc@made,free@first,free
    ANSWERS(cudaFree(buffer), cudaErrorInvalidValue);
}
