// Pinned memory goes to cudaFree, which refuses it, and nobody looks at the status.
// The fix: cudaFreeHost.
#include <cuda_runtime.h>

int main()
{
    float *staging;
    cudaMallocHost(&staging, 1024 * sizeof(float));
    cudaFree(staging);
}
