// The tracer's own use of the loader and the system must leave dlerror and errno alone.
#include "harm.h"
#include <cuda.h>

static void show_error(const char *when)
{
    const char *error = dlerror();
    printf("%s: %s\n", when, error ? error : "no error");
}

int main(void)
{
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
    TRUE(dlsym(driver, "cuMemAlloc_v2"));
    show_error("found in the driver");
    TRUE(!dlsym(driver, "cuNoSuchFunction"));
    show_error("missing in the driver");
    TRUE(!dlsym(RTLD_NEXT, "no_such_function"));
    show_error("missing everywhere");

    CUcontext context;
    OK(cuInit(0));
    OK(cuDevicePrimaryCtxRetain(&context, 0));
    OK(cuCtxSetCurrent(context));
    CUdeviceptr first;
    TRUE(!dlopen("libmissing.so", RTLD_NOW));
    OK(cuMemAlloc(&first, 1000));
    show_error("after the first allocation");

    void *block = allocate(64);
    TRUE(!dlopen("libmissing.so", RTLD_NOW));
    errno = EDOM;
    OK(cudaFree(block));
    printf("errno after the first free: %d\n", errno);
    show_error("after the first free");

    errno = EDOM;
    ANSWERS(cudaFree(block), cudaErrorInvalidValue);
    cumemtrace_mark("step");
    cumemtrace_dump();
    printf("errno after a bad free, a mark and a dump: %d\n", errno);
    show_error("at the end");
}
