// A context ends with two blocks in it, and one is freed afterwards. Another context's block lives.
// link: driver no-runtime
#include "check.h"
#include <cuda.h>

static CUcontext new_context(void)
{
    CUcontext context;
#if CUDA_VERSION >= 13000
    OK(cuCtxCreate(&context, NULL, 0, 0));
#else
    OK(cuCtxCreate(&context, 0, 0));
#endif
    return context;
}

int main(void)
{
    CUdeviceptr survivor, late, forgotten;
    OK(cuInit(0));
    CUcontext outer = new_context();
    OK(cuMemAlloc(&survivor, 500));
    CUcontext inner = new_context();
    OK(cuMemAlloc(&late, 1000));      // at: made
    OK(cuMemAlloc(&forgotten, 2000)); // expect: leak count=1 bytes=2000
    OK(cuCtxDestroy(inner));          // at: ended
    // expect: free-after-teardown count=1 cause=context-destroyed history=alloc@made,teardown@ended,free
    ANSWERS(cuMemFree(late), CUDA_ERROR_INVALID_VALUE);
    OK(cuMemFree(survivor));
    OK(cuCtxDestroy(outer));
}
