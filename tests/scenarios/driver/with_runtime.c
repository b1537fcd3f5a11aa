// The runtime and the driver free each other's blocks, and nothing is counted twice.
// link: driver
#include "check.h"
#include <cuda.h>
#include <cuda_runtime_api.h>

int main(void)
{
    void *from_runtime;
    CUdeviceptr from_driver;
    OK(cudaMalloc(&from_runtime, 1000));
    OK(cuMemAlloc(&from_driver, 2000));
    OK(cuMemFree((CUdeviceptr)from_runtime));
    OK(cudaFree((void *)from_driver));
    OK(cudaMalloc(&from_runtime, 3000)); // expect: leak count=1 bytes=3000
}
