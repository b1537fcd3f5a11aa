// Joins partitions of widely varying size, with a few in flight at once. The small match counter
// of each join is never freed.
#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <deque>
#include <random>

static void check(cudaError_t status)
{
    if (status != cudaSuccess) {
        std::fprintf(stderr, "CUDA error: %s\n", cudaGetErrorString(status));
        std::abort();
    }
}

int main()
{
    std::mt19937 rng(101);
    std::deque<void *> in_flight;
    for (int partition = 0; partition < 350; ++partition) {
        void *table = nullptr;
        check(cudaMalloc(&table, (1 + rng() % 24) << 20));
        check(cudaMemset(table, 0, 4096));
        in_flight.push_back(table);

        unsigned *matches = nullptr;
        check(cudaMalloc(&matches, sizeof(unsigned))); // leaks
        check(cudaMemset(matches, 0, sizeof(unsigned)));

        const size_t depth = 1 + rng() % 6;
        while (in_flight.size() > depth) {
            check(cudaFree(in_flight.front()));
            in_flight.pop_front();
        }
    }
    for (void *table : in_flight)
        check(cudaFree(table));
    return 0;
}
