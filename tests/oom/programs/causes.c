/* Usage: oom_causes CAUSE [cured]
 * Runs out of memory for one cause, and ends with status 3. With "cured" it does as the hint says.
 * It first fills the device until 1 GiB is left, so that it runs alike on any. */
#include <cuda_runtime_api.h>
#include <cumemtrace.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MIB ((size_t)1 << 20)

static bool cured;

static void *raw_alloc(size_t size)
{
    void *block;
    if (cudaMalloc(&block, size) == cudaSuccess)
        return block;
    if (getenv("DIE"))
        raise(SIGKILL);
    exit(3);
}

static void *checked_alloc_of(size_t size)
{
    return raw_alloc(size);
}

static void *new_buffer(size_t mebibytes)
{
    return checked_alloc_of(mebibytes * MIB);
}

static void *leave_free(size_t mebibytes)
{
    size_t free_bytes, total_bytes;
    cudaFree(NULL);
    cudaMemGetInfo(&free_bytes, &total_bytes);
    return new_buffer(free_bytes / (2 * MIB) * 2 - mebibytes);
}

static void serve_request(void)
{
    void *scratch = new_buffer(200); // leaked
    cudaFree(new_buffer(150));
    if (cured)
        cudaFree(scratch);
}

static void leak(void)
{
    for (int i = 0; i < 10; i++)
        serve_request();
}

/* Each layer is needed, and memory runs out in a loop all the same. */
static void too_large(void)
{
    void *layers[8];
    for (int i = 0; i < 8; i++)
        layers[i] = new_buffer(cured ? 100 : 200); // layers
    for (int i = 0; i < 8; i++)
        cudaFree(layers[i]);
}

enum {
    SEGMENTS = 6,
    SEGMENT_MIB = 128,
    BLOCK_MIB = 2,
};

struct pool {
    char *segments[SEGMENTS];
    int blocks[SEGMENTS];
};

static void pool_fill(struct pool *pool)
{
    for (int i = 0; i < SEGMENTS; i++) {
        pool->segments[i] = new_buffer(SEGMENT_MIB);
        cumemtrace_pool_alloc("arena", pool->segments[i], SEGMENT_MIB * MIB);
        cumemtrace_pool_free("arena", pool->segments[i]);
    }
}

static void pool_take(struct pool *pool, int segment)
{
    char *block = pool->segments[segment] + (size_t)pool->blocks[segment]++ * BLOCK_MIB * MIB;
    cumemtrace_pool_alloc("arena", block, BLOCK_MIB * MIB);
}

static void pool_trim(struct pool *pool)
{
    for (int i = 0; i < SEGMENTS; i++)
        if (!pool->blocks[i])
            cudaFree(pool->segments[i]);
}

static void fragmentation(void)
{
    struct pool pool = {0};
    pool_fill(&pool);
    for (int i = 0; i < SEGMENTS; i++)
        pool_take(&pool, cured ? 0 : i); // pins
    pool_trim(&pool);
    cudaFree(new_buffer(512));
}

static void cache(void)
{
    struct pool pool = {0};
    pool_fill(&pool);
    if (cured)
        pool_trim(&pool);
    cudaFree(new_buffer(512));
}

/* Neither the leak nor the cache alone leaves the last request without room. */
static void leak_and_cache(void)
{
    struct pool pool = {0};
    pool_fill(&pool);
    if (cured)
        pool_trim(&pool);
    for (int step = 0; step < 4; step++) {
        void *scratch = new_buffer(50); // leaks a little
        cudaFree(new_buffer(step < 3 ? 2 : 900));
        if (cured)
            cudaFree(scratch);
    }
}

static void cap(void)
{
    struct cudaMemPoolProps properties = {.allocType = cudaMemAllocationTypePinned,
                                          .location = {.type = cudaMemLocationTypeDevice},
                                          .maxSize = (cured ? 512 : 64) * MIB};
    cudaMemPool_t pool;
    void *block;
    if (cudaMemPoolCreate(&pool, &properties) ||
        cudaMallocFromPoolAsync(&block, 256 * MIB, pool, 0))
        exit(3);
}

/* It holds the 600 MiB only around its failures. */
static void retry(void)
{
    void *block, *held = new_buffer(600);
    cudaMalloc(&block, 900 * MIB); // first
    for (size_t size = 800; cudaMalloc(&block, size * MIB) != cudaSuccess;)
        size -= 200;
    cudaFree(held);
    cudaFree(block);
}

static void hold(void)
{
    puts("holding");
    fflush(stdout);
    getchar();
}

int main(int count, char **arguments)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } causes[] = {{"leak", leak},
                  {"too-large", too_large},
                  {"fragmentation", fragmentation},
                  {"cache", cache},
                  {"leak-and-cache", leak_and_cache},
                  {"cap", cap},
                  {"hold", hold},
                  {"retry", retry}};
    cured = count > 2;
    if (strcmp(arguments[1], "other-processes") == 0)
        return cudaFree(new_buffer(2048)) != cudaSuccess;
    if (strcmp(arguments[1], "hold-all") == 0) {
        leave_free(64);
        hold();
    }
    for (size_t i = 0; i < sizeof causes / sizeof *causes; i++)
        if (strcmp(arguments[1], causes[i].name) == 0) {
            void *weights = leave_free(getenv("TIGHT") ? 1190 : 1024);
            causes[i].run();
            cudaFree(weights);
        }
}
