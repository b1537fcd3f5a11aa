// Solves sparse systems of widely varying size, three at a time. Releasing a system frees its
// large arrays but not its small status block.
#include <cuda_runtime.h>

#include <cstdlib>
#include <deque>
#include <random>

struct System {
    double *values;
    int *columns;
    int *status;
};

template <typename T> static T *device_array(size_t count)
{
    T *p = nullptr;
    if (cudaMalloc(&p, count * sizeof(T)) != cudaSuccess)
        std::abort();
    return p;
}

static System assemble(size_t nonzeros)
{
    System system{};
    system.values = device_array<double>(nonzeros);
    system.columns = device_array<int>(nonzeros);
    system.status = device_array<int>(64); // leaks
    cudaMemset(system.status, 0, 64 * sizeof(int));
    return system;
}

static void release(const System &system)
{
    cudaFree(system.values);
    cudaFree(system.columns);
}

int main()
{
    std::mt19937 rng(101);
    std::uniform_int_distribution<size_t> nonzeros(10000, 2000000);
    std::deque<System> active;
    for (int job = 0; job < 320; ++job) {
        if (active.size() == 3) {
            release(active.front());
            active.pop_front();
        }
        active.push_back(assemble(nonzeros(rng)));
    }
    for (const System &system : active)
        release(system);
    return 0;
}
