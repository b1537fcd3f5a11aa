// The tracer must not make a context, which would take half a gigabyte, or make one current.
#include "harm.h"
#include <cuda.h>

static void *show_contexts(void *when)
{
    unsigned flags;
    int active;
    CUcontext current;
    cumemtrace_mark("step");
    cumemtrace_dump();
    OK(cuDevicePrimaryCtxGetState(0, &flags, &active));
    OK(cuCtxGetCurrent(&current));
    printf("%s: active %d, current %d\n", (char *)when, active, current != NULL);
    return NULL;
}

int main(void)
{
    CUdeviceptr block;
    OK(cuInit(0));
    ANSWERS(cuMemAlloc(&block, 64), CUDA_ERROR_INVALID_CONTEXT);
    show_contexts("at first");
    OK(cudaFree(allocate(64)));
    OK(pthread_join(start_thread(show_contexts, "in a new thread"), NULL));
    OK(cudaDeviceReset());
    show_contexts("after a reset");
}
