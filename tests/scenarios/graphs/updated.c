// An executable graph is updated from a new capture, and then allocates what that one says.
#include "capture.h"

int main(void)
{
    cudaGraphExecUpdateResultInfo result;
    cudaGraph_t graph;
    void *p;
    begin_capture();
    OK(cudaMallocAsync(&p, 4096, STREAM));
    cudaGraphExec_t exec = end_capture(0);
    begin_capture();
    OK(cudaMallocAsync(&p, 8192, STREAM)); // expect: leak count=1 bytes=8192
    OK(cudaStreamEndCapture(STREAM, &graph));
    OK(cudaGraphExecUpdate(exec, graph, &result));
    OK(cudaGraphLaunch(exec, STREAM));
    OK(cudaGraphDestroy(graph));
    OK(cudaGraphExecDestroy(exec));
}
