#include "check.h"
#include <cuda_runtime_api.h>

void solve(int size)
{
    void *pivots;
    OK(cudaMalloc(&pivots, size * sizeof(int))); // expect: leak count=1 bytes=400 via=caller
}
