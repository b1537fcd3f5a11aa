// Each job makes a context and detaches from it, as PyCUDA does. That destroys it with its blocks.
// link: driver no-runtime
// flags: -Wno-deprecated-declarations
#include "check.h"
#include <cuda.h>
#include <cumemtrace.h>

int main(void)
{
    OK(cuInit(0));
    for (int job = 0; job < 10; job++) {
        CUcontext context;
        CUdeviceptr p;
#if CUDA_VERSION >= 13000
        OK(cuCtxCreate(&context, NULL, 0, 0));
#else
        OK(cuCtxCreate(&context, 0, 0));
#endif
        if (job == 0)
            OK(cuMemAlloc(&p, 1000)); // expect: leak bytes=1000 cause=context-destroyed
        OK(cuCtxDetach(context));
        cumemtrace_mark("job");
    }
}
