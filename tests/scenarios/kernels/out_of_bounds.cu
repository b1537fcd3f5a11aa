// A kernel writes just past its block. That does not fault, and the tracer does not watch kernels.
// ignore: retained resource=library
#include "check.h"

__global__ void fill(int *out)
{
    out[threadIdx.x] = 1;
}

int main()
{
    int *numbers;
    OK(cudaMalloc(&numbers, 31 * sizeof(int)));
    fill<<<1, 32>>>(numbers);
    cudaFree(numbers);
}
