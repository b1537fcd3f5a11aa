// Streams audio blocks through stream-ordered allocations, with one event for each block in
// flight. At most eight are in flight, and a retired block's event is destroyed.
#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <queue>

#define CUDA_OK(call)                                    \
    do {                                                 \
        if ((call) != cudaSuccess) {                     \
            std::fprintf(stderr, "failed: %s\n", #call); \
            std::abort();                                \
        }                                                \
    } while (0)

static void retire(std::queue<cudaEvent_t> &pending)
{
    CUDA_OK(cudaEventSynchronize(pending.front()));
    CUDA_OK(cudaEventDestroy(pending.front()));
    pending.pop();
}

int main()
{
    const size_t block_bytes = 4096 * sizeof(float);
    cudaStream_t stream;
    CUDA_OK(cudaStreamCreate(&stream));
    float *silence = nullptr;
    CUDA_OK(cudaMallocHost(&silence, block_bytes));
    for (int i = 0; i < 4096; ++i)
        silence[i] = 0.0f;

    std::queue<cudaEvent_t> pending;
    for (int block = 0; block < 2000; ++block) {
        if (pending.size() == 8)
            retire(pending);
        void *samples = nullptr;
        CUDA_OK(cudaMallocAsync(&samples, block_bytes, stream));
        CUDA_OK(cudaMemcpyAsync(samples, silence, block_bytes, cudaMemcpyHostToDevice, stream));
        CUDA_OK(cudaFreeAsync(samples, stream));
        cudaEvent_t done;
        CUDA_OK(cudaEventCreateWithFlags(&done, cudaEventDisableTiming));
        CUDA_OK(cudaEventRecord(done, stream));
        pending.push(done);
    }
    while (!pending.empty())
        retire(pending);
    CUDA_OK(cudaFreeHost(silence));
    CUDA_OK(cudaStreamDestroy(stream));
    return 0;
}
