// A program that asks cuGetProcAddress for each function, and first for cuGetProcAddress itself.
// link: driver no-runtime
#include "check.h"
#include <cuda.h>

static __typeof__(cuGetProcAddress) *get_address = cuGetProcAddress;

static void *look_up(const char *name, cuuint64_t flags)
{
    void *function;
    OK(get_address(name, &function, 12000, flags, NULL));
    TRUE(function);
    return function;
}

int main(void)
{
    CUcontext context;
    CUdeviceptr p;
    OK(cuInit(0));
    OK(cuDevicePrimaryCtxRetain(&context, 0));
    OK(cuCtxSetCurrent(context));
    get_address = look_up("cuGetProcAddress", 0);
    __typeof__(cuMemAlloc) *take = look_up("cuMemAlloc", 0);
    __typeof__(cuMemFree) *give_back = look_up("cuMemFree", 0);
    __typeof__(cuMemAllocAsync) *take_async =
        look_up("cuMemAllocAsync", CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM);
    OK(take(&p, 1000));
    OK(give_back(p));
    OK(take(&p, 2000));             // expect: leak count=1 bytes=2000
    OK(take_async(&p, 3000, NULL)); // expect: leak count=1 bytes=3000
}
