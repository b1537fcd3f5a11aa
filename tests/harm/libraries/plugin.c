// A plugin that leaks. Its two builds have the same code at the same offsets, under other names.
#include "harm.h"

static void ALLOCATE(size_t size)
{
    void *block;
    OK(cudaMalloc(&block, size));
}

void run(size_t size)
{
    ALLOCATE(size);
    // The error must arrive in the runtime that this plugin was linked with.
    ANSWERS(cudaFree(&size), cudaErrorInvalidValue);
    ANSWERS(cudaGetLastError(), cudaErrorInvalidValue);
}

int sees_itself(void)
{
    return dlsym(RTLD_DEFAULT, "sees_itself") != NULL;
}
