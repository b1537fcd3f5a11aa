// A global object frees in its destructor, which runs after the CUDA runtime has unloaded.
// The fix: release the buffer before main returns.
#include <cuda_runtime.h>

struct Workspace {
    float *data = nullptr;
    void reserve(size_t count)
    {
        cudaMalloc(&data, count * sizeof(float));
    }
    ~Workspace()
    {
        cudaFree(data);
    }
};

static Workspace workspace;

int main()
{
    workspace.reserve(1024);
}
