// Empty allocations and null frees are legal, and hold nothing.
// report: verdict=clean
#include "check.h"
#include <cuda_runtime_api.h>

int main(void)
{
    void *p;
    OK(cudaFree(NULL));
    OK(cudaMalloc(&p, 0));
    OK(cudaFree(p));
    OK(cudaFree(p));
    OK(cudaMalloc(&p, 0));
    OK(cudaMallocAsync(&p, 0, 0));
    OK(cudaFreeAsync(NULL, 0));
    OK(cudaFreeHost(NULL));
}
