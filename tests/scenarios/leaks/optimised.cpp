// In an optimised build the user's function is inlined, and so is the runtime's C++ overload.
// flags: -O2 -fomit-frame-pointer
#include "check.h"
#include <cuda_runtime.h>

static inline __attribute__((always_inline)) float *embed(size_t tokens)
{
    float *table;
    // expect: leak count=1 bytes=2048 site.function~embed via=caller
    OK(cudaMalloc(&table, tokens * sizeof(float)));
    return table;
}

int main()
{
    float *table = embed(512); // at: caller
    OK(cudaMemset(table, 0, 2048));
}
