// Reuses scratch buffers for utterances through a pool. A buffer is returned under its rounded
// size but looked up by the exact size, so the pool almost never hits and only fills.
#include <cuda_runtime.h>

#include <cstdlib>
#include <map>
#include <random>

static std::multimap<size_t, void *> idle;

static size_t rounded(size_t bytes)
{
    return (bytes + 511) / 512 * 512;
}

static void *acquire(size_t bytes)
{
    auto match = idle.find(bytes); // leaks
    void *buffer = nullptr;
    if (match != idle.end()) {
        buffer = match->second;
        idle.erase(match);
    } else if (cudaMalloc(&buffer, rounded(bytes)) != cudaSuccess) {
        std::abort();
    }
    return buffer;
}

static void release(void *buffer, size_t bytes)
{
    idle.emplace(rounded(bytes), buffer);
}

int main()
{
    std::mt19937 rng(16000);
    for (int utterance = 0; utterance < 520; ++utterance) {
        const size_t bytes = (50 + rng() % 400) * 80 * sizeof(float);
        void *features = acquire(bytes);
        cudaMemset(features, 0, bytes);
        cudaDeviceSynchronize();
        release(features, bytes);
    }
    for (const auto &entry : idle)
        cudaFree(entry.second);
    return 0;
}
