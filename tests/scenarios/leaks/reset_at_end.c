// A reset as main ends takes the memory back, but the program still never freed it.
#include "check.h"
#include <cuda_runtime_api.h>

int main(void)
{
    void *weights, *staging, *scratch;
    OK(cudaMalloc(&weights, 8192));    // expect: leak resource=device count=1 bytes=8192
    OK(cudaMallocHost(&staging, 512)); // expect: leak resource=pinned count=1 bytes=512
    OK(cudaMalloc(&scratch, 100));
    OK(cudaFree(scratch));
    OK(cudaDeviceReset());
}
