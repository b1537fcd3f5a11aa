// Gathers the slices of each scan on the device and joins them into a volume. Slices and volume
// are freed before the next scan.
#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

static void check(cudaError_t status)
{
    if (status != cudaSuccess) {
        std::fprintf(stderr, "CUDA error: %s\n", cudaGetErrorString(status));
        std::abort();
    }
}

static void reconstruct(size_t count)
{
    constexpr size_t bytes = size_t{128} * 128 * sizeof(float);
    std::vector<void *> slices(count);
    for (void *&slice : slices) {
        check(cudaMalloc(&slice, bytes));
        check(cudaMemset(slice, 0, bytes));
    }
    char *volume = nullptr;
    check(cudaMalloc(&volume, count * bytes));
    for (size_t z = 0; z < count; ++z)
        check(cudaMemcpy(volume + z * bytes, slices[z], bytes, cudaMemcpyDeviceToDevice));
    for (void *slice : slices)
        check(cudaFree(slice));
    check(cudaFree(volume));
}

int main()
{
    for (const size_t count : {96, 64, 128, 80, 160})
        reconstruct(count);
    return 0;
}
