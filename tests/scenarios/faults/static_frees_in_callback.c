// A static runtime gives up before the driver sees the pointer, so no block is guessed.
// static-only: a shared runtime's frees are seen with their pointer
#include "check.h"
#include <cuda_runtime_api.h>

static void *device, *pinned;

static void when_done(void *unused)
{
    ANSWERS(cudaMemset(device, 0, 4096), cudaErrorNotPermitted);
    // expect: refused-call call=cudaFree bytes=0 hint~callback hint~800
    ANSWERS(cudaFree(device), cudaErrorNotPermitted);
    // expect: refused-call call=cudaFreeHost bytes=0
    ANSWERS(cudaFreeHost(pinned), cudaErrorNotPermitted);
}

int main(void)
{
    OK(cudaMalloc(&device, 4096));    // expect: leak bytes=4096 history=alloc
    OK(cudaMallocHost(&pinned, 512)); // expect: leak bytes=512 history=alloc
    OK(cudaLaunchHostFunc(0, when_done, NULL));
    OK(cudaDeviceSynchronize());
}
