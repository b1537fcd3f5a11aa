#include <cuda_runtime_api.h>
#include <vector>

struct Layer {
    void *weight, *bias;
};

int main()
{
    std::vector<float> file(256 * 256);
    std::vector<Layer> net(48);
    for (auto &l : net) {
        cudaMalloc(&l.weight, file.size() * 4);
        cudaMalloc(&l.bias, 1024);
        cudaMemcpy(l.weight, file.data(), file.size() * 4, cudaMemcpyHostToDevice);
        cudaMemset(l.bias, 0, 1024);
    }
    void *act;
    cudaMalloc(&act, 1024);
    for (auto &l : net)
        cudaMemcpy(act, l.weight, 1024, cudaMemcpyDeviceToDevice);
    cudaDeviceSynchronize();
    cudaFree(act);
    for (auto &l : net) {
        cudaFree(l.weight);
        cudaFree(l.bias);
    }
}
