// A kernel writes to a freed block whose page another block keeps. The tracer cannot see that.
// ignore: retained resource=library
#include "check.h"

__global__ void fill(int *out)
{
    *out = 1;
}

int main()
{
    int *freed, *neighbour;
    OK(cudaMalloc(&neighbour, sizeof(int)));
    OK(cudaMalloc(&freed, sizeof(int)));
    OK(cudaFree(freed));
    fill<<<1, 1>>>(freed);
    cudaFree(neighbour);
}
