#include <cuda_runtime_api.h>
#include <vector>

struct Buffers {
    std::vector<void *> all, idle;
    void *get()
    {
        if (idle.empty()) {
            cudaMalloc(&all.emplace_back(), 1 << 17);
            return all.back();
        }
        void *p = idle.back();
        idle.pop_back();
        return p;
    }
    ~Buffers()
    {
        for (void *p : all)
            cudaFree(p);
    }
};

static bool decode(Buffers &b, bool checksumOk)
{
    void *p = b.get();
    cudaMemset(p, 0, 1 << 17);
    if (!checksumOk)
        return false;
    cudaDeviceSynchronize();
    b.idle.push_back(p);
    return true;
}

int main()
{
    Buffers b;
    for (int seq = 1; seq <= 1200; ++seq)
        decode(b, seq % 53 != 0);
}
