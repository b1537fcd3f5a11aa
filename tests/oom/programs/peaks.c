/* Usage: oom_peaks SHAPE [NUMBER]
 * Programs whose peaks are known to the byte. All memory comes through the same wrappers. */
#include <cuda.h>
#include <cuda_runtime_api.h>
#include <cumemtrace.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#define MIB ((size_t)1 << 20)

static void *backend_take(size_t size)
{
    void *block = NULL;
    cudaMalloc(&block, size);
    return block;
}

static void *tensor_of(size_t mebibytes)
{
    return backend_take(mebibytes * MIB);
}

static void *make_embedding(void)
{
    return tensor_of(40);
}

static void *make_scores(size_t batch)
{
    return tensor_of(10 * batch);
}

static void *make_checkpoint(void)
{
    return tensor_of(24);
}

static void train(size_t batch)
{
    void *embedding = make_embedding();
    for (int step = 0; step < 5; step++) {
        void *scores = make_scores(batch);
        if (step == 2 && getenv("RANK") && strcmp(getenv("RANK"), "1") == 0)
            cudaFree(make_checkpoint());
        cudaFree(scores);
    }
    cudaFree(embedding);
}

/* The process's peak is at the first device's, when the second holds little. */
static void two_devices(void)
{
    cudaSetDevice(1);
    cudaFree(make_embedding());
    void *checkpoint = make_checkpoint();
    cudaSetDevice(0);
    cudaFree(make_scores(9));
    cudaFree(checkpoint);
}

static void leak_contexts(size_t count)
{
    cudaFree(make_embedding());
    for (size_t i = 0; i < count; i++) {
        CUcontext context;
#if CUDA_VERSION >= 13000
        cuCtxCreate(&context, NULL, 0, 0);
#else
        cuCtxCreate(&context, 0, 0);
#endif
    }
}

static void arena_take(char *block, size_t size)
{
    cumemtrace_pool_alloc("arena", block, size);
}

/* Of each four segments, one is full, one is empty, and two have a block of a sixteenth. */
static void scatter(size_t count)
{
    const size_t size = 64 << 10;
    for (size_t i = 0; i < count; i++) {
        char *segment = backend_take(size);
        if (i % 4 == 0)
            arena_take(segment, size);
        else if (i % 4 != 1)
            arena_take(segment + size / 2, size / 16); // pins
    }
}

/* A free that CUDA refuses leaves its block in the peak, once. */
static void refuse_frees(size_t count)
{
    void *embedding = make_embedding();
    cudaFree(make_checkpoint());
    for (size_t i = 0; i < count; i++)
        cudaFreeHost(embedding);
    cudaFree(embedding);
}

int main(int count, char **arguments)
{
    const char *shape = arguments[1];
    size_t number = count > 2 ? strtoul(arguments[2], NULL, 10) : 1;
    if (strcmp(shape, "devices") == 0)
        two_devices();
    else if (strcmp(shape, "contexts") == 0)
        leak_contexts(number);
    else if (strcmp(shape, "scatter") == 0)
        scatter(number);
    else if (strcmp(shape, "refused") == 0)
        refuse_frees(number);
    else
        train(number);
    if (strcmp(shape, "killed") == 0)
        raise(SIGKILL);
}
