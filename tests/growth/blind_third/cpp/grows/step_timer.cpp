#include <cstdio>
#include <cuda_runtime_api.h>
#include <vector>

struct Timer {
    std::vector<cudaEvent_t> events;
    cudaEvent_t stamp()
    {
        cudaEventCreate(&events.emplace_back());
        cudaEventRecord(events.back());
        return events.back();
    }
    ~Timer()
    {
        for (auto e : events)
            cudaEventDestroy(e);
    }
};

int main()
{
    Timer timer;
    void *grid;
    cudaMalloc(&grid, 1 << 18);
    float total = 0;
    for (int i = 0; i < 300; ++i) {
        auto a = timer.stamp();
        cudaMemset(grid, 0, 1 << 18);
        auto b = timer.stamp();
        cudaEventSynchronize(b);
        float ms = 0;
        cudaEventElapsedTime(&ms, a, b);
        total += ms;
    }
    std::printf("%.2f ms\n", total);
    cudaFree(grid);
}
