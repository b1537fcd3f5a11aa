// Four threads scale images, each on its own stream. Every job frees its buffer when it is done.
#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <random>
#include <thread>
#include <vector>

#define CHECK(call)                                                                      \
    do {                                                                                 \
        const cudaError_t status = (call);                                               \
        if (status != cudaSuccess) {                                                     \
            std::fprintf(stderr, "line %d: %s\n", __LINE__, cudaGetErrorString(status)); \
            std::abort();                                                                \
        }                                                                                \
    } while (0)

static void work(unsigned seed)
{
    std::mt19937 rng(seed);
    cudaStream_t stream = nullptr;
    CHECK(cudaStreamCreate(&stream));
    for (int job = 0; job < 80; ++job) {
        const size_t bytes = (16 + rng() % 400) * 1024;
        void *image = nullptr;
        CHECK(cudaMalloc(&image, bytes));
        CHECK(cudaMemsetAsync(image, 0, bytes, stream));
        CHECK(cudaStreamSynchronize(stream));
        CHECK(cudaFree(image));
    }
    CHECK(cudaStreamDestroy(stream));
}

int main()
{
    std::vector<std::thread> workers;
    workers.reserve(4);
    for (unsigned i = 0; i < 4; ++i)
        workers.emplace_back(work, i + 1);
    for (auto &worker : workers)
        worker.join();
    return 0;
}
