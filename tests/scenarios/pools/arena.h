/* A pool of equal blocks in one segment, which tells the tracer what it does. */
#include "check.h"
#include <cuda_runtime_api.h>
#include <cumemtrace.h>

enum {
    BLOCK_SIZE = 1 << 20,
    BLOCKS = 16
};

struct arena {
    const char *name;
    char *segment;
    char is_taken[BLOCKS];
};

static inline void *arena_take(struct arena *arena)
{
    int index = 0;
    while (arena->is_taken[index])
        index++;
    arena->is_taken[index] = 1;
    cumemtrace_pool_alloc(arena->name, arena->segment + index * BLOCK_SIZE, BLOCK_SIZE);
    return arena->segment + index * BLOCK_SIZE;
}

static inline void arena_give(struct arena *arena, void *block)
{
    cumemtrace_pool_free(arena->name, block);
    arena->is_taken[((char *)block - arena->segment) / BLOCK_SIZE] = 0;
}

static inline void arena_open(struct arena *arena, const char *name)
{
    *arena = (struct arena){.name = name};
    OK(cudaMalloc((void **)&arena->segment, BLOCKS * BLOCK_SIZE));
}

static inline void arena_close(struct arena *arena)
{
    cumemtrace_pool_destroy(arena->name);
    OK(cudaFree(arena->segment));
}
