// A block lost in a reset stays a leak when its address is handed out again and freed properly.
#include "check.h"
#include <cuda_runtime_api.h>

int main(void)
{
    void *first, *second;
    OK(cudaMalloc(&first, 4096)); // expect: leak count=1 bytes=4096
    OK(cudaDeviceReset());
    OK(cudaMalloc(&second, 4096));
    OK(cudaFree(second));
}
