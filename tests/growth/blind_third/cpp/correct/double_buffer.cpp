#include <cuda_runtime_api.h>
#include <vector>

int main()
{
    const size_t chunk = 1 << 18;
    std::vector<char> host(2 * chunk);
    void *dev[2];
    cudaStream_t stream[2];
    for (int i = 0; i < 2; ++i) {
        cudaMalloc(&dev[i], chunk);
        cudaStreamCreate(&stream[i]);
    }
    for (int n = 0; n < 300; ++n) {
        int k = n & 1;
        cudaStreamSynchronize(stream[k]);
        cudaMemcpyAsync(dev[k], &host[k * chunk], chunk, cudaMemcpyHostToDevice, stream[k]);
    }
    cudaDeviceSynchronize();
    for (int i = 0; i < 2; ++i) {
        cudaFree(dev[i]);
        cudaStreamDestroy(stream[i]);
    }
}
