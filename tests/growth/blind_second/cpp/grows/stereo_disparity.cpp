// Computes a disparity map for each stereo pair. The cleanup forgets the cost volume, so one is
// lost per frame.
#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>

#define CHECK(call)                                                                      \
    do {                                                                                 \
        const cudaError_t status = (call);                                               \
        if (status != cudaSuccess) {                                                     \
            std::fprintf(stderr, "line %d: %s\n", __LINE__, cudaGetErrorString(status)); \
            std::abort();                                                                \
        }                                                                                \
    } while (0)

static void match(size_t pixels)
{
    void *left = nullptr;
    void *right = nullptr;
    void *cost = nullptr;
    CHECK(cudaMalloc(&left, pixels));
    CHECK(cudaMalloc(&right, pixels));
    CHECK(cudaMalloc(&cost, pixels * 16)); // leaks
    CHECK(cudaMemset(left, 1, pixels));
    CHECK(cudaMemset(right, 2, pixels));
    CHECK(cudaMemcpy(cost, left, pixels, cudaMemcpyDeviceToDevice));
    CHECK(cudaFree(left));
    CHECK(cudaFree(right));
}

int main()
{
    for (int frame = 0; frame < 120; ++frame)
        match(size_t{320} * 200);
    return 0;
}
