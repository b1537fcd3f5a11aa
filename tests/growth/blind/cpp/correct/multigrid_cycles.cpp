// Solves on a coarse, a medium and a fine mesh in turn, with V-cycles that allocate a residual for
// each level. The meshes are fixed, and each cycle frees its levels on the way back up.
#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <initializer_list>

static float *new_grid(size_t side)
{
    float *grid = nullptr;
    if (cudaMalloc(&grid, side * side * sizeof(float)) != cudaSuccess)
        std::abort();
    cudaMemset(grid, 0, side * side * sizeof(float));
    return grid;
}

static void v_cycle(float *grid, size_t side)
{
    if (side <= 8)
        return;
    const size_t half = side / 2;
    float *residual = new_grid(half);
    cudaMemcpy(residual, grid, half * half * sizeof(float), cudaMemcpyDeviceToDevice);
    v_cycle(residual, half);
    cudaMemcpy(grid, residual, half * half * sizeof(float), cudaMemcpyDeviceToDevice);
    cudaFree(residual);
}

int main()
{
    for (size_t side : {128, 384, 1024}) {
        float *solution = new_grid(side);
        for (int cycle = 0; cycle < 35; ++cycle)
            v_cycle(solution, side);
        cudaFree(solution);
        std::printf("solved %zu x %zu\n", side, side);
    }
    return 0;
}
