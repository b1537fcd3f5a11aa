// Holds each batch of orders on the device until it is acknowledged. Batches whose acknowledgement
// is lost have no timeout and stay until shutdown.
#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <map>
#include <random>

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
    std::mt19937 rng(64);
    std::map<int, void *> pending;
    for (int sequence = 0; sequence < 1000; ++sequence) {
        const size_t bytes = 256 * (8 + rng() % 200);
        void *orders = nullptr;
        CHECK(cudaMallocManaged(&orders, bytes));
        CHECK(cudaMemset(orders, 0, bytes));
        pending.emplace(sequence, orders);

        const auto acked = pending.find(sequence - 32);
        if (acked == pending.end())
            continue;
        if (rng() % 20 == 0)
            continue; // leaks
        CHECK(cudaFree(acked->second));
        pending.erase(acked);
    }
    for (const auto &entry : pending)
        CHECK(cudaFree(entry.second));
    return 0;
}
