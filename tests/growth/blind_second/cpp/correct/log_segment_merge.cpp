// Appends log segments on the device, merges every ten into a run and keeps the newest four runs.
// Merged segments and expired runs are freed.
#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <deque>
#include <vector>

#define CHECK(call)                                                                      \
    do {                                                                                 \
        const cudaError_t status = (call);                                               \
        if (status != cudaSuccess) {                                                     \
            std::fprintf(stderr, "line %d: %s\n", __LINE__, cudaGetErrorString(status)); \
            std::abort();                                                                \
        }                                                                                \
    } while (0)

int main()
{
    constexpr size_t bytes = 40960;
    std::vector<void *> segments;
    std::deque<char *> runs;
    for (int write = 0; write < 325; ++write) {
        void *segment = nullptr;
        CHECK(cudaMalloc(&segment, bytes));
        CHECK(cudaMemset(segment, 0, bytes));
        segments.push_back(segment);
        if (segments.size() < 10)
            continue;
        char *run = nullptr;
        CHECK(cudaMalloc(&run, segments.size() * bytes));
        for (size_t i = 0; i < segments.size(); ++i) {
            CHECK(cudaMemcpy(run + i * bytes, segments[i], bytes, cudaMemcpyDeviceToDevice));
            CHECK(cudaFree(segments[i]));
        }
        segments.clear();
        runs.push_back(run);
        if (runs.size() > 4) {
            CHECK(cudaFree(runs.front()));
            runs.pop_front();
        }
    }
    for (void *segment : segments)
        CHECK(cudaFree(segment));
    for (char *run : runs)
        CHECK(cudaFree(run));
    return 0;
}
