// Gives each voice call a stream and a jitter buffer. Calls last at most 150 ticks and are torn
// down when they end, which bounds how many are open.
#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <map>
#include <random>

static void check(cudaError_t status)
{
    if (status != cudaSuccess) {
        std::fprintf(stderr, "CUDA error: %s\n", cudaGetErrorString(status));
        std::abort();
    }
}

struct Call {
    cudaStream_t stream = nullptr;
    void *jitter = nullptr;
};

static void hang_up(const Call &call)
{
    check(cudaStreamSynchronize(call.stream));
    check(cudaFree(call.jitter));
    check(cudaStreamDestroy(call.stream));
}

int main()
{
    std::mt19937 rng(77);
    std::multimap<size_t, Call> by_end;
    for (size_t tick = 0; tick < 1000; ++tick) {
        while (!by_end.empty() && by_end.begin()->first <= tick) {
            hang_up(by_end.begin()->second);
            by_end.erase(by_end.begin());
        }
        if (rng() % 3 != 0)
            continue;
        Call call;
        check(cudaStreamCreate(&call.stream));
        check(cudaMalloc(&call.jitter, 48000));
        check(cudaMemsetAsync(call.jitter, 0, 48000, call.stream));
        by_end.emplace(tick + 10 + rng() % 141, call);
    }
    for (const auto &entry : by_end)
        hang_up(entry.second);
    return 0;
}
