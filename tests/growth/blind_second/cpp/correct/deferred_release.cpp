// A renderer retires each frame's vertex buffer behind a fence and collects the retired buffers
// and fences whenever 64 are waiting.
#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

static void check(cudaError_t status)
{
    if (status != cudaSuccess) {
        std::fprintf(stderr, "CUDA error: %s\n", cudaGetErrorString(status));
        std::abort();
    }
}

struct Retired {
    void *vertices = nullptr;
    cudaEvent_t fence = nullptr;
};

static void collect(std::vector<Retired> &retired)
{
    for (const Retired &r : retired) {
        check(cudaEventSynchronize(r.fence));
        check(cudaEventDestroy(r.fence));
        check(cudaFree(r.vertices));
    }
    retired.clear();
}

int main()
{
    std::vector<Retired> retired;
    for (int frame = 0; frame < 370; ++frame) {
        Retired r;
        check(cudaMalloc(&r.vertices, 96000));
        check(cudaMemsetAsync(r.vertices, 0, 96000));
        check(cudaEventCreateWithFlags(&r.fence, cudaEventDisableTiming));
        check(cudaEventRecord(r.fence));
        retired.push_back(r);
        if (retired.size() == 64)
            collect(retired);
    }
    collect(retired);
    return 0;
}
