// With a default stream per thread, the runtime calls other entry points of the driver.
// flags: -DCUDA_API_PER_THREAD_DEFAULT_STREAM
#include "check.h"
#include <cuda_runtime_api.h>

int main(void)
{
    void *freed, *forgotten;
    OK(cudaMallocAsync(&freed, 1000, 0));
    OK(cudaMallocAsync(&forgotten, 2000, 0)); // expect: leak count=1 bytes=2000
    OK(cudaFreeAsync(freed, 0));
    OK(cudaStreamSynchronize(0));
}
