// The programs here have the same answers with marks and without, and are run both ways.
#include "check.h"
#include <cuda_runtime_api.h>
#include <cumemtrace.h>
#include <stdlib.h>

static inline void iteration_ends(const char *label)
{
    if (!getenv("NO_MARKS"))
        cumemtrace_mark(label);
}

static inline void scratch_work(size_t size)
{
    void *scratch;
    OK(cudaMalloc(&scratch, size));
    OK(cudaFree(scratch));
}
