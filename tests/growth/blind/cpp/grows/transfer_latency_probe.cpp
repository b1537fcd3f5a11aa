// Times small transfers with a pair of events. Only the first event of each pair is destroyed.
#include <cuda_runtime.h>

#include <array>
#include <cstdio>

static float timed_upload(void *target, const void *source, size_t bytes)
{
    cudaEvent_t start, stop;
    cudaEventCreate(&start);
    cudaEventCreate(&stop); // leaks
    cudaEventRecord(start);
    cudaMemcpyAsync(target, source, bytes, cudaMemcpyHostToDevice);
    cudaEventRecord(stop);
    cudaEventSynchronize(stop);
    float ms = 0;
    cudaEventElapsedTime(&ms, start, stop);
    cudaEventDestroy(start);
    return ms;
}

int main()
{
    std::array<char, 4096> payload{};
    void *target = nullptr;
    if (cudaMalloc(&target, payload.size()) != cudaSuccess)
        return 1;
    const int samples = 1500;
    double total = 0;
    for (int i = 0; i < samples; ++i)
        total += timed_upload(target, payload.data(), payload.size());
    std::printf("mean %.4f ms\n", total / samples);
    cudaFree(target);
    return 0;
}
