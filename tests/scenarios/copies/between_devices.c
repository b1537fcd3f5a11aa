// A buffer goes to and fro between two devices.
// options: --copies
// env: CUDASIM_DEVICES=2
// simulator-only: needs two devices
#include "check.h"
#include <cuda_runtime_api.h>

int main(void)
{
    void *first, *second;
    OK(cudaMalloc(&first, 4096));
    OK(cudaSetDevice(1));
    OK(cudaMalloc(&second, 4096));
    for (int i = 0; i < 25; i++) {
        OK(cudaMemcpyPeer(second, 1, first, 0, 4096)); // expect: ping-pong count=25
        OK(cudaMemcpyAsync(first, second, 4096, cudaMemcpyDeviceToDevice, 0));
    }
    OK(cudaFree(first));
    OK(cudaFree(second));
}
