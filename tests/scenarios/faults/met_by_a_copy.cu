// A kernel writes astray, a copy is the first call to fail, and the program gives up.
// env: CUDASIM_FAULT_KERNEL=scatter
// ignore: retained resource=library
// ignore: leak
// says: earlier kernel
#include "check.h"

__global__ void scatter(int *out)
{
    out[threadIdx.x] = 1;
}

int main()
{
    int *results, first;
    OK(cudaMalloc(&results, 1000));
    scatter<<<1, 32>>>(nullptr);
    // expect: context-fault site=any
    ANSWERS(cudaMemcpy(&first, results, sizeof first, cudaMemcpyDeviceToHost),
            cudaErrorIllegalAddress);
}
