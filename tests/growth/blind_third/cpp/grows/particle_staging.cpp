#include <cuda_runtime_api.h>
#include <vector>

struct Staging {
    void *dev = nullptr;
    size_t needed = 0, capacity = 0;
    void upload(const std::vector<char> &v)
    {
        needed += v.size();
        if (needed > capacity) {
            cudaFree(dev);
            cudaMalloc(&dev, capacity = needed);
        }
        cudaMemcpy(dev, v.data(), v.size(), cudaMemcpyHostToDevice);
    }
    ~Staging()
    {
        cudaFree(dev);
    }
};

int main()
{
    Staging staging;
    std::vector<char> particles(24000);
    for (int step = 0; step < 250; ++step) {
        staging.upload(particles);
        cudaDeviceSynchronize();
    }
}
