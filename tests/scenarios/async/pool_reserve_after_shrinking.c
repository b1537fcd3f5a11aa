// The pool is looked at while it is large, and shrinks only at the wait that follows.
// report: processes.0.pools.0.reserved=1000..67108864 processes.0.pools.0.in_use=1000
// status: 137
#include "check.h"
#include <cuda_runtime_api.h>
#include <signal.h>

int main(void)
{
    void *kept, *large, *plain;
    OK(cudaMallocAsync(&kept, 1000, 0)); // expect: live count=1 bytes=1000
    OK(cudaMallocAsync(&large, 100 << 20, 0));
    OK(cudaFreeAsync(large, 0));
    for (int i = 0; i < 10; i++) {
        OK(cudaMalloc(&plain, 300));
        OK(cudaFree(plain));
    }
    OK(cudaDeviceSynchronize());
    raise(SIGKILL);
}
