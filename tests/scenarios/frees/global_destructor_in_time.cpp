// A static object made after CUDA's first use is destroyed before the runtime unloads.
#include "check.h"
#include <cuda_runtime_api.h>

struct Cache {
    void *data;
    Cache()
    {
        OK(cudaMalloc(&data, 4096));
    }
    ~Cache()
    {
        OK(cudaFree(data));
    }
};

int main()
{
    static Cache cache;
}
