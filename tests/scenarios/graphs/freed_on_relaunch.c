// Each launch frees what the one before left, so only the last one's block leaks.
#include "capture.h"

int main(void)
{
    void *p;
    begin_capture();
    OK(cudaMallocAsync(&p, 4096, STREAM)); // expect: leak count=1 bytes=4096
    cudaGraphExec_t exec = end_capture(cudaGraphInstantiateFlagAutoFreeOnLaunch);
    for (int i = 0; i < 10; i++)
        OK(cudaGraphLaunch(exec, STREAM));
    OK(cudaGraphExecDestroy(exec));
}
