#include <cuda_runtime_api.h>
#include <random>
#include <vector>

struct Pool {
    std::vector<void *> bins[10];
    void *take(int c)
    {
        void *p;
        if (bins[c].empty())
            cudaMalloc(&p, size_t{1024} << c);
        else {
            p = bins[c].back();
            bins[c].pop_back();
        }
        return p;
    }
    void give(int c, void *p)
    {
        bins[c].push_back(p);
    }
    ~Pool()
    {
        for (auto &b : bins)
            for (void *p : b)
                cudaFree(p);
    }
};

int main()
{
    Pool pool;
    std::mt19937 rng(1);
    for (int op = 0; op < 600; ++op) {
        int a = int(rng() % 10), b = int(rng() % 10);
        void *x = pool.take(a), *y = pool.take(b);
        cudaMemset(x, 0, 1024);
        cudaMemcpy(y, x, 1024, cudaMemcpyDeviceToDevice);
        cudaDeviceSynchronize();
        pool.give(a, x);
        pool.give(b, y);
    }
}
