#include "check.h"
#include <cuda_runtime_api.h>

static struct State {
    void *data = nullptr;
    ~State()
    {
        cudaFree(data); // expect: free-after-teardown count=1 bytes=1024 cause=runtime-unloaded
    }
} state;

extern "C" void start()
{
    OK(cudaMalloc(&state.data, 1024));
}
