// A captured allocation has an address, but no memory until its graph is launched.
// report: processes.0.peak_bytes=0
#include "capture.h"

int main(void)
{
    void *p;
    begin_capture();
    OK(cudaMallocAsync(&p, 4096, STREAM));
    OK(cudaGraphExecDestroy(end_capture(0)));
}
