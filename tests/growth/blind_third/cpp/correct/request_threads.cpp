#include <atomic>
#include <cuda_runtime_api.h>
#include <thread>
#include <vector>

int main()
{
    std::atomic<int> next{0};
    std::vector<std::thread> pool;
    for (int t = 0; t < 4; ++t)
        pool.emplace_back([&] {
            cudaStream_t s;
            cudaStreamCreate(&s);
            for (int id; (id = next++) < 320;) {
                size_t n = 8192 * (1 + id % 13);
                void *p;
                cudaMalloc(&p, n);
                cudaMemsetAsync(p, 0, n, s);
                cudaStreamSynchronize(s);
                cudaFree(p);
            }
            cudaStreamDestroy(s);
        });
    for (auto &t : pool)
        t.join();
}
