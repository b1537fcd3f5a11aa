// The reserve is known as of the program's last wait for the GPU, with no exit to ask at.
// report: processes.0.pools.0.reserved=73401320..134217728 processes.0.pools.0.in_use=1000
// status: 137
#include "check.h"
#include <cuda_runtime_api.h>
#include <signal.h>
#include <stdint.h>

int main(void)
{
    void *kept, *passing;
    cudaMemPool_t pool;
    uint64_t keep_all = UINT64_MAX;
    OK(cudaDeviceGetDefaultMemPool(&pool, 0));
    OK(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &keep_all));
    OK(cudaMallocAsync(&kept, 1000, 0)); // expect: live count=1 bytes=1000
    for (int i = 0; i < 200; i++) {
        OK(cudaMallocAsync(&passing, i < 199 ? 64 : 70 << 20, 0));
        OK(cudaFreeAsync(passing, 0));
    }
    OK(cudaDeviceSynchronize());
    raise(SIGKILL);
}
