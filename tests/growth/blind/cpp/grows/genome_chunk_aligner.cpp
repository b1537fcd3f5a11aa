// Aligns reads in batches, with one score matrix for each read. The clean-up loop starts at one,
// so the first matrix of every batch stays allocated.
#include <cuda_runtime.h>

#include <cstdio>
#include <random>
#include <vector>

int main()
{
    cudaStream_t stream;
    if (cudaStreamCreate(&stream) != cudaSuccess)
        return 1;
    std::mt19937 rng(23);
    size_t aligned = 0;

    for (int batch = 0; batch < 45; ++batch) {
        std::vector<void *> scores(20 + rng() % 45);
        for (void *&matrix : scores) {
            const size_t length = 100 + rng() % 150;
            const size_t bytes = length * length * sizeof(short);
            if (cudaMallocAsync(&matrix, bytes, stream) != cudaSuccess)
                return 1;
            cudaMemsetAsync(matrix, 0, bytes, stream);
        }
        aligned += scores.size();
        for (size_t i = 1; i < scores.size(); ++i) // leaks
            cudaFreeAsync(scores[i], stream);
        cudaStreamSynchronize(stream);
    }

    std::printf("%zu reads aligned\n", aligned);
    cudaStreamDestroy(stream);
    return 0;
}
