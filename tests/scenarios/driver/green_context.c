// What is allocated in a green context belongs to the primary one, which the green context retains.
// link: driver no-runtime
// gpu-only: the simulator has no green contexts
#include "check.h"
#include <cuda.h>

int main(void)
{
    CUdevResource multiprocessors;
    CUdevResourceDesc share;
    CUgreenCtx green;
    CUcontext primary, as_context;
    CUdeviceptr outlives_green, held, lost;
    OK(cuInit(0));
    OK(cuDeviceGetDevResource(0, &multiprocessors, CU_DEV_RESOURCE_TYPE_SM));
    OK(cuDevResourceGenerateDesc(&share, &multiprocessors, 1));
    for (int round = 0; round < 2; round++) {
        OK(cuGreenCtxCreate(&green, share, 0, CU_GREEN_CTX_DEFAULT_STREAM));
        OK(cuCtxFromGreenCtx(&as_context, green));
        OK(cuCtxSetCurrent(as_context));
        OK(cuMemAlloc(&held, 300));
        OK(cuMemFree(held));
        if (round == 0) {
            OK(cuMemAlloc(&lost, 100)); // expect: leak bytes=100 cause=context-destroyed
        } else {
            OK(cuMemAlloc(&outlives_green, 200));
            OK(cuDevicePrimaryCtxRetain(&primary, 0));
        }
        OK(cuCtxSetCurrent(NULL));
        OK(cuGreenCtxDestroy(green));
    }
    OK(cuCtxSetCurrent(primary));
    OK(cuMemFree(outlives_green));
}
