#include "check.h"
#include <cuda_runtime_api.h>

static struct Table {
    void *data = nullptr;
    ~Table()
    {
        cudaFree(data); // expect: free-after-teardown count=1 bytes=2048 cause=runtime-unloaded
    }
} table;

void warm_up()
{
    OK(cudaMalloc(&table.data, 2048));
}
