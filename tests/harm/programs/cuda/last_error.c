// The runtime's last error is the program's, whatever the tracer does in between.
#include "harm.h"

static void keep_tracer_busy(void)
{
    OK(cudaFree(allocate(64)));
    cumemtrace_mark("step");
    cumemtrace_dump();
}

int main(void)
{
    void *block = allocate(1000);
    keep_tracer_busy();
    OK(cudaGetLastError());
    ANSWERS(cudaFree((char *)block + 1), cudaErrorInvalidValue);
    keep_tracer_busy();
    ANSWERS(cudaGetLastError(), cudaErrorInvalidValue);
    OK(cudaFree(block));
    ANSWERS(cudaMalloc(&block, (size_t)1 << 50), cudaErrorMemoryAllocation);
    keep_tracer_busy();
    ANSWERS(cudaGetLastError(), cudaErrorMemoryAllocation);
    OK(cudaGetLastError());
}
