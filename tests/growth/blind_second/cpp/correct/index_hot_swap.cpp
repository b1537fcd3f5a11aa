// Answers queries against an index that is rebuilt every 50 queries. The old index is freed as
// soon as its replacement is ready.
#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <random>

static void check(cudaError_t status)
{
    if (status != cudaSuccess) {
        std::fprintf(stderr, "CUDA error: %s\n", cudaGetErrorString(status));
        std::abort();
    }
}

int main()
{
    std::mt19937 rng(4);
    cudaStream_t stream = nullptr;
    check(cudaStreamCreate(&stream));
    void *index = nullptr;
    for (int query = 0; query < 450; ++query) {
        if (query % 50 == 0) {
            void *fresh = nullptr;
            check(cudaMallocAsync(&fresh, (20 + rng() % 12) << 20, stream));
            check(cudaMemsetAsync(fresh, 0, 65536, stream));
            if (index != nullptr)
                check(cudaFreeAsync(index, stream));
            index = fresh;
        }
        void *hits = nullptr;
        check(cudaMallocAsync(&hits, 8192, stream));
        check(cudaMemcpyAsync(hits, index, 8192, cudaMemcpyDeviceToDevice, stream));
        check(cudaFreeAsync(hits, stream));
    }
    check(cudaFreeAsync(index, stream));
    check(cudaStreamSynchronize(stream));
    check(cudaStreamDestroy(stream));
    return 0;
}
