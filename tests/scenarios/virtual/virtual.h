/* What the scenarios about virtual memory share. */
#include "check.h"
#include <cuda.h>

#define PAGE ((size_t)2 << 20)

static const CUmemAllocationProp on_device = {CU_MEM_ALLOCATION_TYPE_PINNED,
                                              CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR,
                                              {CU_MEM_LOCATION_TYPE_DEVICE, 0}};

static inline void start_cuda(void)
{
    CUcontext context;
    OK(cuInit(0));
    OK(cuDevicePrimaryCtxRetain(&context, 0));
    OK(cuCtxSetCurrent(context));
}
