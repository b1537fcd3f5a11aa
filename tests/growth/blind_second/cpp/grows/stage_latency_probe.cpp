// Times a pipeline stage with a pair of events. Only the first of the two is destroyed.
#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>

#define CHECK(call)                                                                      \
    do {                                                                                 \
        const cudaError_t status = (call);                                               \
        if (status != cudaSuccess) {                                                     \
            std::fprintf(stderr, "line %d: %s\n", __LINE__, cudaGetErrorString(status)); \
            std::abort();                                                                \
        }                                                                                \
    } while (0)

static float timed_clear(void *buffer, size_t bytes)
{
    cudaEvent_t begin = nullptr;
    cudaEvent_t end = nullptr;
    CHECK(cudaEventCreate(&begin));
    CHECK(cudaEventCreate(&end)); // leaks
    CHECK(cudaEventRecord(begin));
    CHECK(cudaMemsetAsync(buffer, 0, bytes));
    CHECK(cudaEventRecord(end));
    CHECK(cudaEventSynchronize(end));
    float ms = 0;
    CHECK(cudaEventElapsedTime(&ms, begin, end));
    CHECK(cudaEventDestroy(begin));
    return ms;
}

int main()
{
    void *buffer = nullptr;
    CHECK(cudaMalloc(&buffer, 65536));
    float total = 0;
    for (int i = 0; i < 500; ++i)
        total += timed_clear(buffer, 65536);
    std::printf("%.2f ms\n", total);
    CHECK(cudaFree(buffer));
    return 0;
}
