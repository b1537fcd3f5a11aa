// Device and managed memory go to cudaFreeHost. A right free afterwards is no double free.
#include "check.h"
#include <cuda_runtime_api.h>

int main(void)
{
    void *device, *managed;
    OK(cudaMalloc(&device, 4096));
    OK(cudaMallocManaged(&managed, 512, cudaMemAttachGlobal));
    // expect: mismatched-free resource=device count=1 bytes=4096
    ANSWERS(cudaFreeHost(device), cudaErrorInvalidValue);
    // expect: mismatched-free resource=managed count=1 bytes=512
    ANSWERS(cudaFreeHost(managed), cudaErrorInvalidValue);
    OK(cudaFree(managed));
}
