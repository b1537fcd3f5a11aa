// A buffer is regrown without freeing the old one; only the last is freed.
// report: processes.0.peak_bytes=7000 processes.0.ended=exit verdict=failed
#include "check.h"
#include <cuda_runtime_api.h>

int main(void)
{
    void *buffer = NULL;
    for (size_t size = 1000; size <= 4000; size *= 2)
        OK(cudaMalloc(&buffer, size)); // expect: leak count=2 bytes=3000
    OK(cudaFree(buffer));
}
