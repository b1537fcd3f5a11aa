#include <cuda_runtime_api.h>
#include <memory>
#include <vector>

struct Solver {
    void *u, *rhs;
    float residual = 0;
    Solver()
    {
        cudaMalloc(&u, 1 << 19);
        cudaMalloc(&rhs, 1 << 19);
    }
    ~Solver()
    {
        cudaFree(u);
        cudaFree(rhs);
    }
    void solve()
    {
        cudaMemset(rhs, 0, 1 << 19);
        for (int it = 0; it < 10; ++it) {
            cudaMemcpy(u, rhs, 1 << 19, cudaMemcpyDeviceToDevice);
            cudaMemcpy(&residual, u, 4, cudaMemcpyDeviceToHost);
        }
    }
};

int main()
{
    std::vector<std::unique_ptr<Solver>> results;
    for (int k = 0; k < 30; ++k)
        results.emplace_back(new Solver)->solve();
    for (int page = 0; page < 200; ++page) {
        void *plot;
        cudaMalloc(&plot, 65536);
        cudaMemcpy(plot, &results[page % 30]->residual, 4, cudaMemcpyHostToDevice);
        cudaDeviceSynchronize();
        cudaFree(plot);
    }
}
