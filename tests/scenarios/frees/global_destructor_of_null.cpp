// The buffer was released in time; the late destructor frees only a null pointer.
#include "check.h"
#include <cuda_runtime_api.h>

struct Cache {
    void *data = nullptr;
    void release()
    {
        cudaFree(data);
        data = nullptr;
    }
    ~Cache()
    {
        release();
    }
} cache;

int main()
{
    OK(cudaMalloc(&cache.data, 4096));
    cache.release();
}
