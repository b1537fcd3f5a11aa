// Builds a table of twiddle factors the first time that each transform length is asked for. Only
// twelve lengths are supported, so the tables are bounded although some appear late.
#include <cuda_runtime.h>

#include <array>
#include <cstdio>
#include <random>

int main()
{
    std::array<void *, 12> twiddles{};
    std::mt19937 rng(42);
    std::discrete_distribution<size_t> pick({200, 300, 250, 120, 60, 30, 15, 8, 5, 3, 2, 2});
    int built = 0;

    for (int request = 0; request < 900; ++request) {
        const size_t order = pick(rng);
        const size_t bytes = (size_t{128} << order) * sizeof(float2);
        if (twiddles[order] == nullptr) {
            if (cudaMalloc(&twiddles[order], bytes) != cudaSuccess)
                return 1;
            cudaMemset(twiddles[order], 0, bytes);
            ++built;
        }
        void *signal = nullptr;
        if (cudaMalloc(&signal, bytes) != cudaSuccess)
            return 1;
        cudaMemcpy(signal, twiddles[order], bytes, cudaMemcpyDeviceToDevice);
        cudaFree(signal);
    }

    std::printf("%d tables built\n", built);
    for (void *table : twiddles)
        cudaFree(table);
    return 0;
}
