// Advances a weather model and takes snapshots once the spin-up is over. Each snapshot's device
// staging buffer is never released.
#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>

static void check(cudaError_t status)
{
    if (status != cudaSuccess) {
        std::fprintf(stderr, "CUDA error: %s\n", cudaGetErrorString(status));
        std::abort();
    }
}

constexpr size_t field_bytes = size_t{360} * 180 * sizeof(float);

static void snapshot(const void *field)
{
    void *staging = nullptr;
    check(cudaMalloc(&staging, field_bytes)); // leaks
    check(cudaMemcpy(staging, field, field_bytes, cudaMemcpyDeviceToDevice));
}

int main()
{
    void *field = nullptr;
    check(cudaMalloc(&field, field_bytes));
    for (int step = 0; step < 800; ++step) {
        void *tendency = nullptr;
        check(cudaMalloc(&tendency, field_bytes));
        check(cudaMemset(tendency, 0, field_bytes));
        check(cudaMemcpy(field, tendency, field_bytes, cudaMemcpyDeviceToDevice));
        check(cudaFree(tendency));
        if (step >= 500 && step % 20 == 0)
            snapshot(field);
    }
    check(cudaFree(field));
    return 0;
}
