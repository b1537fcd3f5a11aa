// Records every step of a particle simulation in one device array. The array is regrown for each
// block of steps and never written out or trimmed.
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

int main()
{
    constexpr size_t frame = 12288;
    void *positions = nullptr;
    check(cudaMalloc(&positions, frame));
    char *trajectory = nullptr;
    size_t capacity = 0;
    for (size_t step = 0; step < 640; ++step) {
        check(cudaMemset(positions, 0, frame));
        if (step == capacity) {
            capacity += 16;
            char *larger = nullptr;
            check(cudaMalloc(&larger, capacity * frame)); // leaks
            if (trajectory != nullptr)
                check(cudaMemcpy(larger, trajectory, step * frame, cudaMemcpyDeviceToDevice));
            check(cudaFree(trajectory));
            trajectory = larger;
        }
        check(cudaMemcpy(trajectory + step * frame, positions, frame, cudaMemcpyDeviceToDevice));
    }
    check(cudaFree(trajectory));
    check(cudaFree(positions));
    return 0;
}
