// Runs a heat simulation for each of seven conductivities. Setting up a run allocates a new
// material grid over the pointer to the previous one.
#include <cuda_runtime.h>

#include <cstdio>
#include <utility>

constexpr size_t grid_bytes = sizeof(float) * 512 * 512;

struct Simulation {
    float *current = nullptr;
    float *next = nullptr;
    float *material = nullptr;

    void set_up(int conductivity)
    {
        cudaMalloc(&current, grid_bytes);
        cudaMalloc(&next, grid_bytes);
        cudaMalloc(&material, grid_bytes * 4); // leaks
        cudaMemset(current, 0, grid_bytes);
        cudaMemset(material, conductivity, grid_bytes * 4);
    }

    void step()
    {
        void *halo = nullptr;
        cudaMalloc(&halo, 8192);
        cudaMemcpy(halo, current, 8192, cudaMemcpyDeviceToDevice);
        cudaMemcpy(next, halo, 8192, cudaMemcpyDeviceToDevice);
        cudaFree(halo);
        std::swap(current, next);
    }

    void tear_down() const
    {
        cudaFree(current);
        cudaFree(next);
    }
};

int main()
{
    Simulation simulation;
    for (int conductivity = 1; conductivity <= 7; ++conductivity) {
        simulation.set_up(conductivity);
        for (int t = 0; t < 200; ++t)
            simulation.step();
        simulation.tear_down();
        std::printf("conductivity %d done\n", conductivity);
    }
    cudaFree(simulation.material);
    return cudaGetLastError() == cudaSuccess ? 0 : 1;
}
