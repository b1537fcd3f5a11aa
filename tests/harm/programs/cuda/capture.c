// In a capture's strictest mode, many harmless-looking calls spoil it, even from another thread.
#include "harm.h"

static cudaStream_t other_stream;

static void *work_beside(void *unused)
{
    cudaEvent_t event;
    OK(cudaEventCreate(&event));
    OK(cudaEventDestroy(event));
    cumemtrace_mark("beside");
    cumemtrace_dump();
    return NULL;
}

int main(void)
{
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t launchable;
    void *block;
    OK(cudaStreamCreate(&stream));
    OK(cudaStreamCreate(&other_stream));
    OK(cudaMallocAsync(&block, 64, other_stream));
    OK(cudaFreeAsync(block, other_stream));
    void *kept = allocate(1000);

    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    OK(cudaMallocAsync(&block, 4096, stream));
    OK(cudaMemsetAsync(block, 0, 4096, stream));
    OK(cudaMemcpyAsync(kept, block, 1000, cudaMemcpyDeviceToDevice, stream));
    cumemtrace_mark("step");
    cumemtrace_dump();
    OK(pthread_join(start_thread(work_beside, NULL), NULL));
    OK(cudaFreeAsync(block, stream));
    OK(cudaStreamEndCapture(stream, &graph));

    OK(cudaGraphInstantiateWithFlags(&launchable, graph, 0));
    OK(cudaGraphLaunch(launchable, stream));
    OK(cudaStreamSynchronize(stream));
    OK(cudaGraphExecDestroy(launchable));
    OK(cudaGraphDestroy(graph));
    OK(cudaStreamDestroy(stream));
    OK(cudaStreamDestroy(other_stream));
}
