/* Usage: oom_budget WAY
 * Never has more than 3 GiB in blocks. It may have as much again in a cache, or ask for more. */
#include <cuda_runtime_api.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define GIB ((size_t)1 << 30)

static const char *way;

static bool is(const char *name)
{
    return strcmp(way, name) == 0;
}

/* After so many allocations, the tracer samples the balance sheet only once a second. */
static void outlast_samples(void)
{
    void *block;
    for (int i = 0; i < 5000; i++) {
        cudaMalloc(&block, 256);
        cudaFree(block);
    }
}

/* The first allocations bring samples, and a handle counts as one. */
static void bring_samples(void)
{
    cudaEvent_t event;
    for (int i = 0; i < 20; i++) {
        cudaEventCreate(&event);
        cudaEventDestroy(event);
    }
}

static cudaMemPool_t fill_cache(void)
{
    struct cudaMemPoolProps properties = {.allocType = cudaMemAllocationTypePinned,
                                          .location = {.type = cudaMemLocationTypeDevice}};
    uint64_t threshold = is("released") || is("unsynchronized") ? 0 : UINT64_MAX;
    cudaMemPool_t pool;
    void *block;
    if (is("named"))
        cudaMemPoolCreate(&pool, &properties);
    else
        cudaDeviceGetDefaultMemPool(&pool, 0);
    cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &threshold);
    if (is("named")) {
        cudaMallocFromPoolAsync(&block, 3 * GIB, pool, 0);
    } else {
        outlast_samples();
        cudaMallocAsync(&block, 3 * GIB, 0);
    }
    cudaFreeAsync(block, 0);
    if (!is("unsynchronized"))
        cudaDeviceSynchronize();
    if (is("trimmed"))
        cudaMemPoolTrimTo(pool, 0);
    return pool;
}

int main(int count, char **arguments)
{
    void *held, *more;
    way = arguments[count - 1];
    cudaSetDevice(getenv("RANK") && strcmp(getenv("RANK"), "1") == 0);
    if (is("failure") || is("negative")) {
        cudaMalloc(&held, 3 * GIB);
        return !cudaMalloc(&more, is("failure") ? 6 * GIB : -GIB) || cudaFree(held);
    }
    cudaMemPool_t pool = fill_cache();
    if (is("reused"))
        cudaMallocAsync(&held, 3 * GIB, 0);
    else
        cudaMalloc(&held, 3 * GIB);
    if (is("named"))
        bring_samples();
    cudaFree(held);
    cudaMemPoolTrimTo(pool, 0);
    return is("named") && cudaMemPoolDestroy(pool);
}
