// Runs multigrid V-cycles, allocating each coarse level on the way down and freeing it on the way
// back up.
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

static void cycle(const float *fine, size_t side)
{
    if (side <= 8)
        return;
    const size_t half = side / 2;
    const size_t bytes = half * half * sizeof(float);
    float *coarse = nullptr;
    CHECK(cudaMalloc(&coarse, bytes));
    CHECK(cudaMemcpy(coarse, fine, bytes, cudaMemcpyDeviceToDevice));
    cycle(coarse, half);
    CHECK(cudaFree(coarse));
}

int main()
{
    constexpr size_t side = 512;
    float *grid = nullptr;
    CHECK(cudaMalloc(&grid, side * side * sizeof(float)));
    CHECK(cudaMemset(grid, 0, side * side * sizeof(float)));
    for (int i = 0; i < 70; ++i)
        cycle(grid, side);
    CHECK(cudaFree(grid));
    return 0;
}
