/* Usage: oom_budget WAY
 * Never has more than 3 GiB in blocks. It may have as much again in a cache, or ask for more. */
#include <cuda_runtime_api.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define GIB ((size_t)1 << 30)

static const char *way;

/* A way is made of words, as in "named-trimmed". */
static bool has(const char *word)
{
    return strstr(way, word) != NULL;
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

static void fill_cache_of_graphs(void)
{
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t exec;
    void *block;
    cudaStreamCreate(&stream);
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    cudaMallocAsync(&block, 3 * GIB, stream);
    cudaFreeAsync(block, stream);
    cudaStreamEndCapture(stream, &graph);
    cudaGraphInstantiate(&exec, graph, 0);
    cudaGraphLaunch(exec, stream);
    cudaStreamSynchronize(stream);
    cudaGraphExecDestroy(exec);
    cudaGraphDestroy(graph);
    cudaStreamDestroy(stream);
    if (has("trimmed"))
        cudaDeviceGraphMemTrim(0);
}

static void wait_for_gpu(void)
{
    cudaEvent_t event;
    if (has("query")) {
        while (cudaStreamQuery(0) == cudaErrorNotReady)
            ;
    } else if (has("event")) {
        cudaEventCreate(&event);
        cudaEventRecord(event, 0);
        cudaEventSynchronize(event);
        cudaEventDestroy(event);
    } else {
        cudaDeviceSynchronize();
    }
}

static void fill_cache(cudaMemPool_t pool)
{
    uint64_t threshold = has("eager") ? 0 : UINT64_MAX;
    void *block;
    cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &threshold);
    if (has("named"))
        cudaMallocFromPoolAsync(&block, 3 * GIB, pool, 0);
    else
        cudaMallocAsync(&block, 3 * GIB, 0);
    if (has("plainly")) {
        cudaFree(block);
        return;
    }
    cudaFreeAsync(block, 0);
    wait_for_gpu();
    if (has("lowered")) {
        cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &(uint64_t){0});
        wait_for_gpu();
    }
    if (has("trimmed"))
        cudaMemPoolTrimTo(pool, 0);
    if (has("destroyed"))
        cudaMemPoolDestroy(pool);
}

/* The block of 1 GiB has lost its pool, and a plain one of 2 GiB comes and goes beside it. */
static void *outlive_pool(const struct cudaMemPoolProps *properties)
{
    cudaMemPool_t pool;
    void *orphan, *plain;
    cudaMemPoolCreate(&pool, properties);
    cudaMallocFromPoolAsync(&orphan, GIB, pool, 0);
    cudaMemPoolDestroy(pool);
    cudaMalloc(&plain, 2 * GIB);
    cudaFree(plain);
    return orphan;
}

int main(int count, char **arguments)
{
    struct cudaMemPoolProps properties = {.allocType = cudaMemAllocationTypePinned,
                                          .location = {.type = cudaMemLocationTypeDevice}};
    cudaMemPool_t usual, made;
    void *held, *more;
    way = arguments[count - 1];
    cudaSetDevice(getenv("RANK") && strcmp(getenv("RANK"), "1") == 0);
    if (has("failure") || has("negative")) {
        cudaMalloc(&held, 3 * GIB);
        return !cudaMalloc(&more, has("failure") ? 6 * GIB : -GIB) || cudaFree(held);
    }
    cudaDeviceGetDefaultMemPool(&usual, 0);
    cudaMemPoolCreate(&made, &properties);
    outlast_samples();
    if (has("current"))
        cudaDeviceSetMemPool(0, made);
    if (has("graph"))
        fill_cache_of_graphs();
    else
        fill_cache(has("named") || has("current") ? made : usual);
    cudaDeviceSetMemPool(0, usual);
    if (has("async"))
        cudaMallocAsync(&held, 3 * GIB, 0);
    else if (has("orphan"))
        held = outlive_pool(&properties);
    else
        cudaMalloc(&held, 3 * GIB);
    cudaFree(held);
    return !has("destroyed") && cudaMemPoolDestroy(made);
}
