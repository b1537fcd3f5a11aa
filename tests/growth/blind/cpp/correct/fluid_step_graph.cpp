// Replays a captured time step, and captures it anew whenever the boundary changes. The old
// executable graph is destroyed before the new one takes its place.
#include <cuda_runtime.h>

#include <cstdlib>

static void must(cudaError_t result)
{
    if (result != cudaSuccess)
        std::abort();
}

int main()
{
    const size_t bytes = 65536;
    cudaStream_t stream;
    void *field = nullptr;
    void *next = nullptr;
    must(cudaStreamCreate(&stream));
    must(cudaMalloc(&field, bytes));
    must(cudaMalloc(&next, bytes));

    cudaGraphExec_t step = nullptr;
    for (int t = 0; t < 1000; ++t) {
        if (t % 20 == 0) {
            cudaGraph_t graph;
            must(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
            must(cudaMemsetAsync(next, t / 20, bytes, stream));
            must(cudaMemcpyAsync(field, next, bytes, cudaMemcpyDeviceToDevice, stream));
            must(cudaStreamEndCapture(stream, &graph));
            if (step != nullptr)
                must(cudaGraphExecDestroy(step));
            must(cudaGraphInstantiateWithFlags(&step, graph, 0));
            must(cudaGraphDestroy(graph));
        }
        must(cudaGraphLaunch(step, stream));
        must(cudaStreamSynchronize(stream));
    }

    must(cudaGraphExecDestroy(step));
    must(cudaFree(next));
    must(cudaFree(field));
    must(cudaStreamDestroy(stream));
    return 0;
}
