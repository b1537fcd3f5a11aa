// Pointers that CUDA never handed out: from the heap, from the stack, and never set.
#include "check.h"
#include <cuda_runtime_api.h>
#include <stdlib.h>
#include <string.h>

int main(void)
{
    struct {
        void *data;
    } unset;
    memset(&unset, 0x5a, sizeof unset);
    void *heap = malloc(100);
    ANSWERS(cudaFree(heap), cudaErrorInvalidValue);       // expect: invalid-free count=1
    ANSWERS(cudaFreeHost(heap), cudaErrorInvalidValue);   // expect: invalid-free count=1
    ANSWERS(cudaFree(&heap), cudaErrorInvalidValue);      // expect: invalid-free count=1
    ANSWERS(cudaFree(unset.data), cudaErrorInvalidValue); // expect: invalid-free count=1
    free(heap);
}
