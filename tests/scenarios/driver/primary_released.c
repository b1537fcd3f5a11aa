// Only the last release of the primary context ends its blocks.
// link: driver no-runtime
#include "check.h"
#include <cuda.h>

int main(void)
{
    CUcontext context;
    CUdeviceptr in_time, late;
    OK(cuInit(0));
    OK(cuDevicePrimaryCtxRetain(&context, 0));
    OK(cuDevicePrimaryCtxRetain(&context, 0));
    OK(cuCtxSetCurrent(context));
    OK(cuMemAlloc(&in_time, 1000));
    OK(cuMemAlloc(&late, 2000)); // at: made
    OK(cuDevicePrimaryCtxRelease(0));
    OK(cuMemFree(in_time));
    OK(cuDevicePrimaryCtxRelease(0)); // at: last
    // expect: free-after-teardown count=1 bytes=2000 history=alloc@made,teardown@last,free
    ANSWERS(cuMemFree(late), CUDA_ERROR_CONTEXT_IS_DESTROYED);
}
