// Eight workers allocate at once, and each forgets its last block. Main frees what they hand over.
#include "check.h"
#include <cuda_runtime_api.h>
#include <pthread.h>

enum {
    WORKERS = 8
};

static void *work(void *unused)
{
    void *scratch, *forgotten, *result;
    for (int i = 0; i < 200; i++) {
        OK(cudaMalloc(&scratch, 256));
        OK(cudaFree(scratch));
    }
    OK(cudaMalloc(&forgotten, 300)); // expect: leak count=8 bytes=2400
    OK(cudaMalloc(&result, 700));
    return result;
}

int main(void)
{
    pthread_t workers[WORKERS];
    for (int i = 0; i < WORKERS; i++)
        OK(pthread_create(&workers[i], NULL, work, NULL));
    for (int i = 0; i < WORKERS; i++) {
        void *result;
        OK(pthread_join(workers[i], &result));
        OK(cudaFree(result));
    }
}
