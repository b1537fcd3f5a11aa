// A program that checks its own frees gets the answers that it would get without a quarantine.
#include "check.h"

#include <cuda_runtime_api.h>

static size_t free_memory(void)
{
    size_t free_bytes, total_bytes;
    OK(cudaMemGetInfo(&free_bytes, &total_bytes));
    return free_bytes;
}

int main(void)
{
    static const size_t sizes[] = {100, 4096, 1 << 20, 3 << 20, 20 << 20, 300 << 20};
    void *resident, *block;
    OK(cudaMalloc(&resident, 512));
    size_t at_start = free_memory();
    for (int i = 0; i < 60; i++) {
        struct cudaPointerAttributes attributes;
        OK(cudaMalloc(&block, sizes[i % 6]));
        OK(cudaFree(block));
        NEEDS(free_memory() == at_start); // On a real GPU, another process may change it.
        OK(cudaPointerGetAttributes(&attributes, block));
        ANSWERS(attributes.type, cudaMemoryTypeUnregistered);
    }
    OK(cudaFree(resident));
}
