// A block that is too large to hold is freed, and only its address is kept from coming back.
#include "check.h"

#include <cuda_runtime_api.h>

int main(void)
{
    for (size_t mebibytes = 40; mebibytes < 2000; mebibytes *= 2) {
        void *old, *young;
        OK(cudaMalloc(&old, mebibytes << 20));
        OK(cudaFree(old));
        OK(cudaMalloc(&young, mebibytes << 20));
        ANSWERS(cudaFree(old), cudaErrorInvalidValue); // expect: double-free count=6
        OK(cudaFree(young));
    }
}
