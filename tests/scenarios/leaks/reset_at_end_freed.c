// Everything is freed before the final reset.
#include "check.h"
#include <cuda_runtime_api.h>

int main(void)
{
    void *weights;
    OK(cudaMalloc(&weights, 8192));
    OK(cudaFree(weights));
    OK(cudaDeviceReset());
}
