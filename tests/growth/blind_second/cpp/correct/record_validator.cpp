// Uploads records and rejects malformed ones with an exception. A smart pointer frees the buffer
// on both paths.
#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <memory>
#include <random>
#include <stdexcept>

#define CHECK(call)                                                                      \
    do {                                                                                 \
        const cudaError_t status = (call);                                               \
        if (status != cudaSuccess) {                                                     \
            std::fprintf(stderr, "line %d: %s\n", __LINE__, cudaGetErrorString(status)); \
            std::abort();                                                                \
        }                                                                                \
    } while (0)

struct DeviceFree {
    void operator()(void *p) const
    {
        cudaFree(p);
    }
};

static void ingest(size_t bytes)
{
    void *raw = nullptr;
    CHECK(cudaMalloc(&raw, bytes));
    const std::unique_ptr<void, DeviceFree> buffer(raw);
    if (bytes % 8 == 3)
        throw std::runtime_error("truncated record");
    CHECK(cudaMemset(buffer.get(), 0, bytes));
}

int main()
{
    std::mt19937 rng(9);
    int rejected = 0;
    for (int i = 0; i < 600; ++i) {
        try {
            ingest(1000 + rng() % 90000);
        } catch (const std::runtime_error &) {
            ++rejected;
        }
    }
    std::printf("%d rejected\n", rejected);
    return 0;
}
