// One block from each allocation function, each freed by the right one.
// report: verdict=clean
#include "check.h"
#include <cuda_runtime_api.h>

int main(void)
{
    void *device, *managed, *pinned, *portable, *pitched, *ordered;
    size_t pitch;
    OK(cudaMalloc(&device, 1001));
    OK(cudaMallocManaged(&managed, 1002, cudaMemAttachGlobal));
    OK(cudaMallocHost(&pinned, 1003));
    OK(cudaHostAlloc(&portable, 1004, cudaHostAllocPortable));
    OK(cudaMallocPitch(&pitched, &pitch, 100, 3));
    OK(cudaMallocAsync(&ordered, 1006, 0));
    OK(cudaFree(device));
    OK(cudaFree(managed));
    OK(cudaFreeHost(pinned));
    OK(cudaFreeHost(portable));
    OK(cudaFree(pitched));
    OK(cudaFreeAsync(ordered, 0));
    OK(cudaDeviceSynchronize());
}
