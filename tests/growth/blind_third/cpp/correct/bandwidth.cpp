#include <cstdio>
#include <cuda_runtime_api.h>
#include <vector>

int main()
{
    std::vector<char> host(16 << 20);
    for (size_t n = 1024; n <= host.size(); n *= 2) {
        void *d;
        cudaEvent_t a, b;
        cudaMalloc(&d, n);
        cudaEventCreate(&a);
        cudaEventCreate(&b);
        cudaEventRecord(a);
        for (int r = 0; r < 8; ++r)
            cudaMemcpy(d, host.data(), n, cudaMemcpyHostToDevice);
        cudaEventRecord(b);
        cudaEventSynchronize(b);
        float ms = 0;
        cudaEventElapsedTime(&ms, a, b);
        std::printf("%zu bytes: %.3f ms\n", n, ms / 8);
        cudaEventDestroy(a);
        cudaEventDestroy(b);
        cudaFree(d);
    }
}
