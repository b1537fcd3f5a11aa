// Each step sends a new buffer to the device and fetches it back. The weights go one way only.
// options: --copies
#include "check.h"
#include <cuda_runtime_api.h>

int main(void)
{
    static char host[8192];
    for (int i = 0; i < 25; i++) {
        char *p;
        OK(cudaMalloc((void **)&p, 8192));
        // expect: ping-pong count=25
        OK(cudaMemcpy(p, host, 4096, cudaMemcpyHostToDevice));
        OK(cudaMemcpy(p + 4096, host, 1000, cudaMemcpyHostToDevice));
        OK(cudaMemcpy2DAsync(host, 64, p, 128, 64, 64, cudaMemcpyDefault, 0));
        OK(cudaFree(p));
    }
}
