// Advances an n-body system and writes a checkpoint every 250 steps. Each checkpoint packs the
// bodies into a new managed buffer that is never freed.
#include <cuda_runtime.h>

#include <cstdio>
#include <cstring>
#include <vector>

constexpr size_t state_bytes = 32768 * sizeof(float4);

static void checkpoint(const void *bodies, std::vector<char> &file)
{
    void *packed = nullptr;
    cudaMallocManaged(&packed, state_bytes); // leaks
    if (packed == nullptr)
        return;
    cudaMemcpy(packed, bodies, state_bytes, cudaMemcpyDefault);
    cudaDeviceSynchronize();
    std::memcpy(file.data(), packed, state_bytes);
}

int main()
{
    void *bodies = nullptr;
    if (cudaMalloc(&bodies, state_bytes) != cudaSuccess)
        return 1;
    cudaMemset(bodies, 0, state_bytes);
    std::vector<char> file(state_bytes);

    for (int step = 1; step <= 3000; ++step) {
        void *tree = nullptr;
        if (cudaMalloc(&tree, 65536) != cudaSuccess)
            return 1;
        cudaMemcpy(tree, bodies, 65536, cudaMemcpyDeviceToDevice);
        cudaFree(tree);
        if (step % 250 == 0) {
            checkpoint(bodies, file);
            std::printf("checkpoint at step %d\n", step);
        }
    }
    cudaFree(bodies);
    return 0;
}
