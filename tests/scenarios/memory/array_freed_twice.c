// An array is freed twice. CUDA then says that its context is gone.
// simulator-only: a GPU's driver need not survive it
#include "check.h"
#include <cuda_runtime_api.h>

int main(void)
{
    struct cudaChannelFormatDesc single = {32, 0, 0, 0, cudaChannelFormatKindFloat};
    cudaArray_t array;
    OK(cudaMallocArray(&array, &single, 16, 16, 0));
    OK(cudaFreeArray(array));
    TRUE(cudaFreeArray(array)); // expect: double-free resource=array
}
