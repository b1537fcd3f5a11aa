// Captures a time step as a graph and captures it again whenever the mesh changes. The previous
// executable graph is overwritten without being destroyed.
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

int main()
{
    cudaStream_t stream = nullptr;
    void *field = nullptr;
    CHECK(cudaStreamCreate(&stream));
    CHECK(cudaMalloc(&field, 262144));
    cudaGraphExec_t exec = nullptr;
    for (size_t step = 0; step < 600; ++step) {
        if (step % 15 == 0) {
            cudaGraph_t graph = nullptr;
            CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
            CHECK(cudaMemsetAsync(field, 0, 4096 * (1 + step % 64), stream));
            CHECK(cudaStreamEndCapture(stream, &graph));
            CHECK(cudaGraphInstantiateWithFlags(&exec, graph, 0)); // leaks
            CHECK(cudaGraphDestroy(graph));
        }
        CHECK(cudaGraphLaunch(exec, stream));
    }
    CHECK(cudaStreamSynchronize(stream));
    CHECK(cudaGraphExecDestroy(exec));
    CHECK(cudaFree(field));
    CHECK(cudaStreamDestroy(stream));
    return 0;
}
