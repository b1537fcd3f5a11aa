// Decodes a run of images. A corrupt header returns early without freeing the bitstream buffer.
#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <random>

static void check(cudaError_t status)
{
    if (status != cudaSuccess) {
        std::fprintf(stderr, "CUDA error: %s\n", cudaGetErrorString(status));
        std::abort();
    }
}

static bool decode(size_t bytes, bool header_ok)
{
    void *bitstream = nullptr;
    check(cudaMalloc(&bitstream, bytes));
    check(cudaMemset(bitstream, 0, bytes));
    if (!header_ok)
        return false; // leaks
    void *pixels = nullptr;
    check(cudaMalloc(&pixels, bytes * 10));
    check(cudaMemcpy(pixels, bitstream, bytes, cudaMemcpyDeviceToDevice));
    check(cudaFree(pixels));
    check(cudaFree(bitstream));
    return true;
}

int main()
{
    std::mt19937 rng(13);
    int decoded = 0;
    for (int file = 0; file < 800; ++file) {
        const size_t bytes = 20000 + rng() % 150000;
        if (decode(bytes, rng() % 45 != 0))
            ++decoded;
    }
    std::printf("%d decoded\n", decoded);
    return 0;
}
