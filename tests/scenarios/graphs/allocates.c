// A graph allocates and nothing frees. The block is blamed on the captured call.
#include "capture.h"

int main(void)
{
    void *p;
    begin_capture();
    OK(cudaMallocAsync(&p, 4096, STREAM)); // expect: leak resource=device count=1 bytes=4096
    cudaGraphExec_t exec = end_capture(0);
    OK(cudaGraphLaunch(exec, STREAM));
    ANSWERS(cudaGraphLaunch(exec, STREAM), cudaErrorInvalidValue);
    OK(cudaStreamSynchronize(STREAM));
    OK(cudaGraphExecDestroy(exec));
}
