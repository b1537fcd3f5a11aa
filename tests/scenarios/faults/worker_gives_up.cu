// A worker's copy is the first call to fail, and errx ends the process from inside libc.
// env: CUDASIM_FAULT_KERNEL=scatter
// ignore: retained resource=library
// ignore: leak
#include "check.h"
#include <err.h>
#include <pthread.h>

__global__ void scatter(int *out)
{
    out[threadIdx.x] = 1;
}

static void *work(void *)
{
    int *results, first;
    OK(cudaMalloc(&results, 1000));
    scatter<<<1, 32>>>(nullptr);
    // expect: context-fault site=any
    ANSWERS(cudaMemcpy(&first, results, sizeof first, cudaMemcpyDeviceToHost),
            cudaErrorIllegalAddress);
    errx(0, "giving up");
}

int main()
{
    pthread_t worker;
    OK(pthread_create(&worker, nullptr, work, nullptr));
    pthread_join(worker, nullptr);
}
