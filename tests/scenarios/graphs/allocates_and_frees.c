// A graph frees its own scratch memory; its result is freed outside, last after the graph is gone.
// report: processes.0.peak_bytes=3000
#include "capture.h"

int main(void)
{
    void *scratch, *result;
    begin_capture();
    OK(cudaMallocAsync(&scratch, 1000, STREAM));
    OK(cudaFreeAsync(scratch, STREAM));
    OK(cudaMallocAsync(&scratch, 1000, STREAM));
    OK(cudaMallocAsync(&result, 2000, STREAM));
    OK(cudaFreeAsync(scratch, STREAM));
    cudaGraphExec_t exec = end_capture(0);
    for (int i = 0; i < 1000; i++) {
        OK(cudaGraphLaunch(exec, STREAM));
        OK(cudaFreeAsync(result, STREAM));
    }
    OK(cudaGraphLaunch(exec, STREAM));
    OK(cudaGraphExecDestroy(exec));
    OK(cudaFree(result));
}
