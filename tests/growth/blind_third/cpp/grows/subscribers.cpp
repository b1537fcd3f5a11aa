#include <cuda_runtime_api.h>
#include <functional>
#include <memory>
#include <vector>

using Bus = std::vector<std::function<void()>>;

static void showSlice(Bus &onThemeChange)
{
    void *raw;
    cudaMalloc(&raw, 512 * 512);
    std::shared_ptr<void> pixels(raw, cudaFree);
    onThemeChange.push_back([pixels] { cudaMemset(pixels.get(), 0, 512 * 512); });
    cudaMemset(raw, 255, 512 * 512);
    cudaDeviceSynchronize();
}

int main()
{
    Bus bus;
    for (int slice = 0; slice < 100; ++slice)
        showSlice(bus);
}
