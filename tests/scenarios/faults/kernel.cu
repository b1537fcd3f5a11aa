// A kernel writes astray. Then fifty destructors free, and all of those frees fail.
// env: CUDASIM_FAULT_KERNEL=scatter
// ignore: retained resource=library
// ignore: growth failing=false
// says: earlier kernel
#include "check.h"

struct Buffer {
    void *data;
    Buffer()
    {
        OK(cudaMalloc(&data, 1000));
    }
    ~Buffer()
    {
        ANSWERS(cudaFree(data), cudaErrorIllegalAddress); // expect: context-fault
    }
};

__global__ void scatter(int *out)
{
    out[threadIdx.x] = 1;
}

int main()
{
    Buffer buffers[50];
    scatter<<<1, 32>>>(nullptr);
}
