#include <cuda_runtime_api.h>
#include <random>

class Workspace
{
    void *p_ = nullptr;
    size_t cap_ = 0;

  public:
    ~Workspace()
    {
        cudaFree(p_);
    }
    void *reserve(size_t n)
    {
        if (n > cap_) {
            cudaFree(p_);
            cudaMalloc(&p_, cap_ = n);
        }
        return p_;
    }
};

int main()
{
    Workspace ws;
    std::mt19937 rng(4);
    for (int i = 0; i < 400; ++i) {
        size_t n = 1024 + rng() % (2 << 20);
        cudaMemset(ws.reserve(n), 0, n);
        cudaDeviceSynchronize();
    }
}
