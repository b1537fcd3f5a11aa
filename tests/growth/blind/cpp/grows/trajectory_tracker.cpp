// Tracks particles and smooths over their last few positions. The history is copied into a longer
// buffer on every step and never trimmed, so its one allocation keeps growing.
#include <cuda_runtime.h>

#include <cstdio>
#include <vector>

int main()
{
    const std::vector<float3> positions(256);
    const size_t row = positions.size() * sizeof(float3);
    std::vector<char> recent(4 * row);
    char *history = nullptr;
    size_t steps = 0;

    while (steps < 450) {
        char *longer = nullptr;
        const cudaError_t err = cudaMalloc(&longer, (steps + 1) * row); // leaks
        if (err != cudaSuccess)
            return 1;
        if (history != nullptr) {
            cudaMemcpy(longer, history, steps * row, cudaMemcpyDeviceToDevice);
            cudaFree(history);
        }
        history = longer;
        cudaMemcpy(history + steps * row, positions.data(), row, cudaMemcpyHostToDevice);
        ++steps;
        if (steps >= 4)
            cudaMemcpy(recent.data(), history + (steps - 4) * row, recent.size(),
                       cudaMemcpyDeviceToHost);
    }

    std::printf("tracked %zu steps\n", steps);
    cudaFree(history);
    return 0;
}
