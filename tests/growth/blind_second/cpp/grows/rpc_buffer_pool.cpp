// Serves requests from a pool of device buffers that expands on demand. Cancelled requests never
// return their buffer, so the pool expands until shutdown.
#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <random>
#include <vector>

#define CHECK(call)                                                                      \
    do {                                                                                 \
        const cudaError_t status = (call);                                               \
        if (status != cudaSuccess) {                                                     \
            std::fprintf(stderr, "line %d: %s\n", __LINE__, cudaGetErrorString(status)); \
            std::abort();                                                                \
        }                                                                                \
    } while (0)

struct Pool {
    std::vector<void *> all;
    std::vector<void *> idle;

    void *acquire()
    {
        if (idle.empty()) {
            void *fresh = nullptr;
            CHECK(cudaMalloc(&fresh, 524288));
            all.push_back(fresh);
            return fresh;
        }
        void *buffer = idle.back();
        idle.pop_back();
        return buffer;
    }
};

int main()
{
    std::mt19937 rng(8);
    Pool pool;
    for (int request = 0; request < 900; ++request) {
        void *buffer = pool.acquire();
        CHECK(cudaMemset(buffer, 0, 8192));
        const bool cancelled = rng() % 25 == 0;
        if (cancelled)
            continue; // leaks
        CHECK(cudaDeviceSynchronize());
        pool.idle.push_back(buffer);
    }
    for (void *buffer : pool.all)
        CHECK(cudaFree(buffer));
    return 0;
}
