// The device is reset, then its buffers are freed.
// says: device reset
// report: findings.0.history.1.call=cudaDeviceReset
#include "check.h"
#include <cuda_runtime_api.h>

int main(void)
{
    void *weights, *staging;
    OK(cudaMalloc(&weights, 4096)); // at: made
    OK(cudaMallocHost(&staging, 512));
    OK(cudaDeviceReset()); // at: reset
    // at: late
    // expect: free-after-teardown resource=device count=1 bytes=4096 cause=device-reset
    // also: history=alloc@made,teardown@reset,free@late
    ANSWERS(cudaFree(weights), cudaErrorInvalidValue);
    // expect: free-after-teardown resource=pinned count=1 bytes=512 cause=device-reset
    ANSWERS(cudaFreeHost(staging), cudaErrorInvalidValue);
}
