// Decodes uploaded images, about one in forty of which is truncated. The early return for a
// truncated image skips freeing the compressed data.
#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <random>

struct Upload {
    size_t bytes;
    bool truncated;
};

static void check(cudaError_t err)
{
    if (err != cudaSuccess)
        std::abort();
}

static bool decode(const Upload &upload)
{
    void *compressed = nullptr;
    check(cudaMalloc(&compressed, upload.bytes));
    check(cudaMemset(compressed, 0xff, upload.bytes));
    if (upload.truncated)
        return false; // leaks

    void *pixels = nullptr;
    check(cudaMalloc(&pixels, upload.bytes * 8));
    check(cudaMemcpy(pixels, compressed, upload.bytes, cudaMemcpyDeviceToDevice));
    check(cudaFree(pixels));
    check(cudaFree(compressed));
    return true;
}

int main()
{
    std::mt19937 rng(19);
    int failures = 0;
    for (int i = 0; i < 1100; ++i) {
        const Upload upload{20000 + rng() % 180000, rng() % 40 == 0};
        if (!decode(upload))
            ++failures;
    }
    std::printf("%d uploads could not be decoded\n", failures);
    return 0;
}
