// Sorts batches of up to a million keys with one workspace, which is replaced only when a batch
// needs more than any before it.
#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <random>

#define CHECK(call)                                                                      \
    do {                                                                                 \
        const cudaError_t status = (call);                                               \
        if (status != cudaSuccess) {                                                     \
            std::fprintf(stderr, "line %d: %s\n", __LINE__, cudaGetErrorString(status)); \
            std::abort();                                                                \
        }                                                                                \
    } while (0)

class Workspace
{
  public:
    void *reserve(size_t bytes)
    {
        if (bytes > capacity_) {
            release();
            CHECK(cudaMalloc(&data_, bytes));
            capacity_ = bytes;
        }
        return data_;
    }
    void release()
    {
        CHECK(cudaFree(data_));
        data_ = nullptr;
        capacity_ = 0;
    }

  private:
    void *data_ = nullptr;
    size_t capacity_ = 0;
};

int main()
{
    std::mt19937 rng(5);
    Workspace workspace;
    for (int batch = 0; batch < 500; ++batch) {
        const size_t keys = 1024 + rng() % 999000;
        CHECK(cudaMemset(workspace.reserve(keys * sizeof(int)), 0, 4096));
        CHECK(cudaDeviceSynchronize());
    }
    workspace.release();
    return 0;
}
