// Denoises camera frames in two passes. The buffer between the passes is allocated for every frame
// and never freed.
#include <cuda_runtime.h>

#include <cstdio>
#include <vector>

constexpr size_t kFrameBytes = size_t{640} * 480;

static bool denoise(std::vector<unsigned char> &frame)
{
    void *input = nullptr;
    void *blurred = nullptr;
    if (cudaMalloc(&input, kFrameBytes) != cudaSuccess)
        return false;
    cudaMalloc(&blurred, kFrameBytes); // leaks
    cudaMemcpy(input, frame.data(), kFrameBytes, cudaMemcpyHostToDevice);
    cudaMemcpy(blurred, input, kFrameBytes, cudaMemcpyDeviceToDevice);
    cudaMemcpy(frame.data(), blurred, kFrameBytes, cudaMemcpyDeviceToHost);
    cudaFree(input);
    return cudaGetLastError() == cudaSuccess;
}

int main()
{
    std::vector<unsigned char> frame(kFrameBytes, 90);
    for (int n = 0; n < 240; ++n) {
        if (!denoise(frame)) {
            std::fprintf(stderr, "frame %d failed\n", n);
            return 1;
        }
    }
    return 0;
}
