// A global object is older than the runtime's state, so its destructor runs after that is gone.
#include "check.h"
#include <cuda_runtime_api.h>

struct Cache {
    void *device = nullptr;
    void *pinned = nullptr;
    ~Cache()
    {
        // expect: free-after-teardown resource=device count=1 bytes=4096 cause=runtime-unloaded
        // also: site.function~~Cache history.0.event=alloc
        ANSWERS(cudaFree(device), cudaErrorCudartUnloading);
        // expect: free-after-teardown resource=pinned count=1 bytes=512 cause=runtime-unloaded
        ANSWERS(cudaFreeHost(pinned), cudaErrorCudartUnloading);
    }
} cache;

int main()
{
    OK(cudaMalloc(&cache.device, 4096));
    OK(cudaMallocHost(&cache.pinned, 512));
}
