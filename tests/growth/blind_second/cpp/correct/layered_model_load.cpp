// Loads the 48 layers of a model and then answers prompts. Only the load adds lasting memory;
// each prompt's activations are freed.
#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <random>
#include <vector>

#define CHECK(call)                                                                      \
    do {                                                                                 \
        const cudaError_t status = (call);                                               \
        if (status != cudaSuccess) {                                                     \
            std::fprintf(stderr, "line %d: %s\n", __LINE__, cudaGetErrorString(status)); \
            std::abort();                                                                \
        }                                                                                \
    } while (0)

int main()
{
    std::vector<void *> weights;
    for (int layer = 0; layer < 48; ++layer) {
        for (const size_t kib : {768, 256, 1024, 4}) {
            void *tensor = nullptr;
            CHECK(cudaMalloc(&tensor, kib * 1024));
            CHECK(cudaMemset(tensor, 0, kib * 1024));
            weights.push_back(tensor);
        }
    }
    std::mt19937 rng(2);
    for (int prompt = 0; prompt < 30; ++prompt) {
        const size_t bytes = (8 + rng() % 120) * 4096;
        void *activations = nullptr;
        CHECK(cudaMalloc(&activations, bytes));
        CHECK(cudaMemcpy(activations, weights.front(), 4096, cudaMemcpyDeviceToDevice));
        CHECK(cudaFree(activations));
    }
    for (void *tensor : weights)
        CHECK(cudaFree(tensor));
    return 0;
}
