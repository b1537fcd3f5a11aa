// Exit handlers that are younger than the runtime may use CUDA as main does.
// ignore: retained resource=library
#include "check.h"
#include <stdlib.h>

__global__ void fill(int *out)
{
    out[threadIdx.x] = 1;
}

static int *numbers;

static void wind_up()
{
    int first, *scratch;
    OK(cudaMalloc(&scratch, 64)); // expect: leak count=1 bytes=64 cause=device-reset
    fill<<<1, 32>>>(numbers);
    OK(cudaMemcpy(&first, numbers, sizeof first, cudaMemcpyDeviceToHost));
    OK(cudaFree(numbers));
    OK(cudaDeviceReset());
}

int main()
{
    OK(cudaMalloc(&numbers, 32 * sizeof(int)));
    fill<<<1, 32>>>(numbers);
    OK(atexit(wind_up));
}
