// Four threads take thumbnail jobs from a shared counter. Each owns one stream, and frees a job's
// two images before it takes the next.
#include <cuda_runtime.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <thread>
#include <vector>

static void require(cudaError_t err)
{
    if (err != cudaSuccess) {
        std::fprintf(stderr, "%s\n", cudaGetErrorString(err));
        std::abort();
    }
}

static void work(std::atomic<int> &next)
{
    cudaStream_t stream;
    require(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    for (int job = next++; job < 480; job = next++) {
        std::mt19937 rng(job);
        const size_t bytes = (64 + rng() % 900) * 1024;
        void *full = nullptr;
        void *small = nullptr;
        require(cudaMalloc(&full, bytes));
        require(cudaMalloc(&small, bytes / 16));
        require(cudaMemsetAsync(full, 128, bytes, stream));
        require(cudaMemcpyAsync(small, full, bytes / 16, cudaMemcpyDeviceToDevice, stream));
        require(cudaStreamSynchronize(stream));
        require(cudaFree(small));
        require(cudaFree(full));
    }
    require(cudaStreamDestroy(stream));
}

int main()
{
    std::atomic<int> next{0};
    std::vector<std::thread> threads(4);
    for (auto &thread : threads)
        thread = std::thread([&next] { work(next); });
    for (auto &thread : threads)
        thread.join();
    return 0;
}
