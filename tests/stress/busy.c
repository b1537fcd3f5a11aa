// Makes the tracer do a little of everything. It leaks 1000 bytes and 2 pool blocks, and frees
// twice.
#include "check.h"

#include <cuda_runtime_api.h>
#include <cumemtrace.h>

int main(void)
{
    char *arena;
    void *blocks[3], *leaked;
    OK(cudaMalloc(&leaked, 1000));
    OK(cudaMalloc((void **)&arena, 4096));
    for (size_t i = 0; i < 3; i++) {
        OK(cudaMalloc(&blocks[i], 10));
        cumemtrace_pool_alloc("arena", arena + 64 * i, 64);
        cumemtrace_mark("step");
    }
    cumemtrace_pool_free("arena", arena);
    cumemtrace_pool_destroy("arena");
    OK(cudaFree(arena));
    for (size_t i = 0; i < 3; i++)
        OK(cudaFree(blocks[i]));
    ANSWERS(cudaFree(blocks[0]), cudaErrorInvalidValue);
    ANSWERS(cudaMalloc(&leaked, (size_t)1 << 50), cudaErrorMemoryAllocation);
    puts("finished");
    return 0;
}
