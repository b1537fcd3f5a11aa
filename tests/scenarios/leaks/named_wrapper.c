// With --alloc-fn, the blame passes over a project's own wrapper to its callers.
// options: --alloc-fn obtain*
#include "check.h"
#include <cuda_runtime_api.h>

static void *obtain_floats(size_t count)
{
    void *data;
    OK(cudaMalloc(&data, count * sizeof(float)));
    return data;
}

int main(void)
{
    obtain_floats(100); // expect: leak count=1 bytes=400
    obtain_floats(200); // expect: leak count=1 bytes=800
    OK(cudaFree(obtain_floats(300)));
}
