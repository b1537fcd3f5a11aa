// Another tool to preload. It wraps malloc and two of CUDA's functions through RTLD_NEXT.
#include "harm.h"

static int allocations, frees;

void *malloc(size_t size)
{
    static void *(*next)(size_t);
    if (!next)
        next = dlsym(RTLD_NEXT, "malloc");
    return next(size);
}

cudaError_t cudaMalloc(void **block, size_t size)
{
    allocations++;
    return ((__typeof__(cudaMalloc) *)dlsym(RTLD_NEXT, "cudaMalloc"))(block, size);
}

cudaError_t cudaFree(void *block)
{
    frees++;
    return ((__typeof__(cudaFree) *)dlsym(RTLD_NEXT, "cudaFree"))(block);
}

__attribute__((destructor)) static void tell(void)
{
    if (allocations)
        printf("counted %d allocations and %d frees\n", allocations, frees);
}
