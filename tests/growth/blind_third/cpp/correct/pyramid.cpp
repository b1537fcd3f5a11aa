#include <cuda_runtime_api.h>
#include <memory>
#include <vector>

using Image = std::unique_ptr<void, decltype(&cudaFree)>;

static std::vector<Image> build(size_t side)
{
    std::vector<Image> levels;
    for (; side >= 8; side /= 2) {
        void *p;
        cudaMalloc(&p, side * side);
        if (levels.empty())
            cudaMemset(p, 127, side * side);
        else
            cudaMemcpy(p, levels.back().get(), side * side, cudaMemcpyDeviceToDevice);
        levels.emplace_back(p, cudaFree);
    }
    return levels;
}

int main()
{
    for (int i = 0; i < 50; ++i) {
        auto levels = build(1024);
        char top[64];
        cudaMemcpy(top, levels.back().get(), 64, cudaMemcpyDeviceToHost);
    }
}
