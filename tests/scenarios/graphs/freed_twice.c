// The graph frees its block, and then the program does.
#include "capture.h"

int main(void)
{
    void *p;
    begin_capture();
    OK(cudaMallocAsync(&p, 4096, STREAM)); // at: made
    OK(cudaFreeAsync(p, STREAM));          // at: first
    cudaGraphExec_t exec = end_capture(0);
    OK(cudaGraphLaunch(exec, STREAM));
    // expect: double-free history=alloc@made,free@first,free
    ANSWERS(cudaFree(p), cudaErrorInvalidValue);
    OK(cudaGraphExecDestroy(exec));
}
