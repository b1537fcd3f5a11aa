// Times uploads at a fixed list of sizes from 4 KiB to 16 MiB. Each measurement releases its
// buffers and events before the next, larger one.
#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>

static void check(cudaError_t status)
{
    if (status != cudaSuccess) {
        std::fprintf(stderr, "CUDA error: %s\n", cudaGetErrorString(status));
        std::abort();
    }
}

static float measure(size_t bytes)
{
    void *host = nullptr;
    void *device = nullptr;
    cudaEvent_t start = nullptr;
    cudaEvent_t stop = nullptr;
    check(cudaMallocHost(&host, bytes));
    check(cudaMalloc(&device, bytes));
    check(cudaEventCreate(&start));
    check(cudaEventCreate(&stop));
    check(cudaEventRecord(start));
    check(cudaMemcpyAsync(device, host, bytes, cudaMemcpyHostToDevice));
    check(cudaEventRecord(stop));
    check(cudaEventSynchronize(stop));
    float ms = 0;
    check(cudaEventElapsedTime(&ms, start, stop));
    check(cudaEventDestroy(start));
    check(cudaEventDestroy(stop));
    check(cudaFree(device));
    check(cudaFreeHost(host));
    return ms;
}

int main()
{
    for (size_t kib = 4; kib <= 16384; kib *= 2)
        for (int repeat = 0; repeat < 3; ++repeat)
            std::printf("%zu KiB: %.3f ms\n", kib, measure(kib * 1024));
    return 0;
}
