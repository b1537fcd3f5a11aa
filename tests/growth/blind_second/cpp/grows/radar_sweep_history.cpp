// Keeps the last 150 radar sweeps on the device. Once the history is full, the oldest sweep is
// dropped from the queue without being freed.
#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <deque>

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
    constexpr size_t bytes = 131072;
    std::deque<void *> history;
    for (int sweep = 0; sweep < 420; ++sweep) {
        void *echoes = nullptr;
        CHECK(cudaMalloc(&echoes, bytes));
        CHECK(cudaMemset(echoes, 0, bytes));
        history.push_back(echoes);
        if (history.size() > 150)
            history.pop_front(); // leaks
        void *difference = nullptr;
        CHECK(cudaMalloc(&difference, bytes));
        CHECK(cudaMemcpy(difference, history.front(), bytes, cudaMemcpyDeviceToDevice));
        CHECK(cudaFree(difference));
    }
    for (void *echoes : history)
        CHECK(cudaFree(echoes));
    return 0;
}
