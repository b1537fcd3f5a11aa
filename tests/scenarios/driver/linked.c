// A program that links the driver and has no runtime.
// link: driver no-runtime
// says: cuMemAllocManaged
#include "check.h"
#include <cuda.h>

int main(void)
{
    CUcontext context;
    CUdeviceptr p, freed;
    void *host;
    size_t pitch;
    OK(cuInit(0));
    OK(cuDevicePrimaryCtxRetain(&context, 0));
    OK(cuCtxSetCurrent(context));
    OK(cuMemAlloc(&p, 1001)); // expect: leak resource=device count=1 bytes=1001
    // expect: leak resource=managed count=1 bytes=1002
    OK(cuMemAllocManaged(&p, 1002, CU_MEM_ATTACH_GLOBAL));
    OK(cuMemAllocHost(&host, 1003));             // expect: leak resource=pinned count=1 bytes=1003
    OK(cuMemHostAlloc(&host, 1004, 0));          // expect: leak resource=pinned count=1 bytes=1004
    OK(cuMemAllocPitch(&p, &pitch, 1024, 2, 4)); // expect: leak resource=device bytes=2048
    OK(cuMemAllocAsync(&p, 1006, NULL));         // expect: leak resource=device count=1 bytes=1006
    OK(cuMemAlloc(&freed, 64));
    OK(cuMemFree(freed));
    ANSWERS(cuMemFree(freed), CUDA_ERROR_INVALID_VALUE); // expect: double-free count=1
}
