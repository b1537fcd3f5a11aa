// Builds a five-level pyramid for each image. The release loop stops one short and leaves the
// finest level allocated.
#include <cuda_runtime.h>

#include <array>
#include <cstdio>
#include <cstdlib>

static void check(cudaError_t status)
{
    if (status != cudaSuccess) {
        std::fprintf(stderr, "CUDA error: %s\n", cudaGetErrorString(status));
        std::abort();
    }
}

struct Level {
    void *data = nullptr;
    size_t pitch = 0;
};

int main()
{
    for (int image = 0; image < 45; ++image) {
        std::array<Level, 5> levels;
        size_t side = image % 3 == 0 ? 768 : 512;
        for (Level &level : levels) {
            check(cudaMallocPitch(&level.data, &level.pitch, side, side));
            check(cudaMemset2D(level.data, level.pitch, 0, side, side));
            side /= 2;
        }
        check(cudaDeviceSynchronize());
        for (size_t i = levels.size() - 1; i > 0; --i) // leaks
            check(cudaFree(levels[i].data));
    }
    return 0;
}
