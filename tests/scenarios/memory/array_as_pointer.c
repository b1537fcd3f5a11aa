// An array is given to cudaFree. That is the one finding, although the array stays.
// says: cudaFreeArray
#include "check.h"
#include <cuda_runtime_api.h>

int main(void)
{
    struct cudaChannelFormatDesc single = {32, 0, 0, 0, cudaChannelFormatKindFloat};
    cudaArray_t array;
    OK(cudaMallocArray(&array, &single, 16, 16, 0));
    ANSWERS(cudaFree(array), cudaErrorInvalidValue); // expect: mismatched-free resource=array
}
