// A stream-ordered block is freed twice.
#include "check.h"
#include <cuda_runtime_api.h>

int main(void)
{
    void *buffer;
    OK(cudaMallocAsync(&buffer, 128, 0));
    OK(cudaFreeAsync(buffer, 0));
    ANSWERS(cudaFreeAsync(buffer, 0), cudaErrorInvalidValue); // expect: double-free count=1
}
