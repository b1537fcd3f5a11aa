/* What the scenarios about graphs share. */
#include "check.h"
#include <cuda_runtime_api.h>

#define STREAM cudaStreamPerThread

static inline void begin_capture(void)
{
    OK(cudaStreamBeginCapture(STREAM, cudaStreamCaptureModeGlobal));
}

static inline cudaGraphExec_t end_capture(unsigned flags)
{
    cudaGraph_t graph;
    cudaGraphExec_t exec;
    OK(cudaStreamEndCapture(STREAM, &graph));
    OK(cudaGraphInstantiate(&exec, graph, flags));
    OK(cudaGraphDestroy(graph));
    return exec;
}
