// A capture adds to a graph that exists. Its end makes no second graph.
#include "capture.h"

int main(void)
{
    cudaGraph_t graph, same;
    cudaGraphExec_t exec;
    void *p;
    OK(cudaGraphCreate(&graph, 0)); // expect: retained resource=graph count=1
    OK(cudaStreamBeginCaptureToGraph(STREAM, graph, NULL, NULL, 0, cudaStreamCaptureModeGlobal));
    OK(cudaMallocAsync(&p, 4096, STREAM)); // expect: leak count=1 bytes=4096
    OK(cudaStreamEndCapture(STREAM, &same));
    OK(cudaGraphInstantiate(&exec, graph, 0));
    OK(cudaGraphLaunch(exec, STREAM));
    OK(cudaGraphExecDestroy(exec));
}
