// Loads the weights and biases of a 72-layer model, then answers requests. The model is loaded
// once, and a request frees its activations when it ends.
#include <cuda_runtime.h>

#include <cstdlib>
#include <vector>

static void *device_bytes(size_t count)
{
    void *p = nullptr;
    if (cudaMalloc(&p, count) != cudaSuccess)
        std::abort();
    cudaMemset(p, 0, count);
    return p;
}

struct Layer {
    void *weight;
    void *bias;
};

int main()
{
    std::vector<Layer> model(72);
    for (Layer &layer : model) {
        layer.weight = device_bytes(size_t{1} << 20);
        layer.bias = device_bytes(2048);
    }

    std::vector<char> answer(2048);
    for (size_t request = 0; request < 90; ++request) {
        void *activations = device_bytes((1 + request % 7) * 16384);
        cudaMemcpy(activations, model.back().bias, 2048, cudaMemcpyDeviceToDevice);
        cudaMemcpy(answer.data(), activations, answer.size(), cudaMemcpyDeviceToHost);
        cudaFree(activations);
    }

    for (const Layer &layer : model) {
        cudaFree(layer.weight);
        cudaFree(layer.bias);
    }
    return 0;
}
