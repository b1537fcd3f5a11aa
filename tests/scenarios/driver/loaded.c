// A program that loads the driver privately and looks each function up with dlsym.
// link: no-runtime
#include "check.h"
#include <cuda.h>
#include <dlfcn.h>

#define DRIVER(name) ((__typeof__(name) *)dlsym(driver, #name))

int main(void)
{
    void *driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    TRUE(driver);
    CUcontext context;
    CUdeviceptr freed, forgotten;
    OK(DRIVER(cuInit)(0));
    OK(DRIVER(cuDevicePrimaryCtxRetain)(&context, 0));
    OK(DRIVER(cuCtxSetCurrent)(context));
    OK(DRIVER(cuMemAlloc_v2)(&freed, 1000));
    OK(DRIVER(cuMemAlloc_v2)(&forgotten, 2000)); // expect: leak count=1 bytes=2000
    OK(DRIVER(cuMemFree_v2)(freed));
}
