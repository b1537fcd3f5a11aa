// Main ends with a reset, and only then its local objects are destroyed. One is never freed.
#include "check.h"
#include <cuda_runtime_api.h>

struct Buffer {
    void *data;
    Buffer()
    {
        OK(cudaMalloc(&data, 1000));
    }
    ~Buffer()
    {
        cudaFree(data); // expect: free-after-teardown count=3 cause=device-reset
    }
};

int main()
{
    Buffer buffers[3];
    void *forgotten;
    OK(cudaMalloc(&forgotten, 77)); // expect: leak count=1 bytes=77
    OK(cudaDeviceReset());
}
