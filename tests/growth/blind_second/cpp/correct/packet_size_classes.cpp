// Handles bursts of packets with a free list for each of six size classes. A burst holds at most
// 20 blocks, so no list can pass that length.
#include <cuda_runtime.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <utility>
#include <vector>

static void check(cudaError_t status)
{
    if (status != cudaSuccess) {
        std::fprintf(stderr, "CUDA error: %s\n", cudaGetErrorString(status));
        std::abort();
    }
}

int main()
{
    std::mt19937 rng(23);
    std::array<std::vector<void *>, 6> spare;
    for (int burst = 0; burst < 300; ++burst) {
        std::vector<std::pair<size_t, void *>> busy;
        const size_t packets = 1 + rng() % 20;
        for (size_t p = 0; p < packets; ++p) {
            const size_t bin = rng() % spare.size();
            void *block = nullptr;
            if (spare[bin].empty()) {
                check(cudaMalloc(&block, size_t{2048} << bin));
            } else {
                block = spare[bin].back();
                spare[bin].pop_back();
            }
            check(cudaMemset(block, 0, 2048));
            busy.emplace_back(bin, block);
        }
        check(cudaDeviceSynchronize());
        for (const auto &[bin, block] : busy)
            spare[bin].push_back(block);
    }
    for (const auto &list : spare)
        for (void *block : list)
            check(cudaFree(block));
    return 0;
}
