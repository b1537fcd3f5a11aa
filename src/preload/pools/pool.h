/* A pool's blocks, whether a framework's adapter or the program itself tells of them. These
 * functions are called from outside the tracer, and keep errno. */
#ifndef CMT_POOL_H
#define CMT_POOL_H

#include "common/pools/table.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct pool_ref {
    const char *name;
    const char *call; /* what a report calls the allocation; it lives as long as the process */
    enum pool_space space;
    enum pool_stack stack;
    bool is_framework;      /* Its frees are taken on trust, and one stack is enough. */
    _Atomic uint64_t known; /* the tracer's generation and the pool's number */
};

/* One for each row of the table. */
extern __attribute__((visibility("hidden"))) struct pool_ref known_pools[POOL_COUNT];

/* On the simulator, this zeroes each block that a framework hands out. Skipped kernels write
 * nothing, and a size or a count would otherwise be read from the block's earlier contents. */
extern void (*_Atomic pool_clear_block)(void *start, size_t size);

/* NO_DEVICE means that of the segment around the block. */
void pool_on_alloc(struct pool_ref *pool, uint64_t address, uint64_t size, int device);
/* For a pool that hands out each of CUDA's blocks whole, as soon as it has it. The pool's block
 * takes that one's stack. False, and nothing is booked, if CUDA has no such block. */
bool pool_on_whole_segment(struct pool_ref *pool, uint64_t address, uint64_t size);
/* Says whether the tracer saw the block's allocation. */
bool pool_on_free(struct pool_ref *pool, uint64_t address);
/* NO_DEVICE means the pool's own space: the host, or the thread's current device. */
void pool_on_failure(struct pool_ref *pool, uint64_t size, int device);
/* As a limit, this is less than any pool has, and what it has then counts. */
#define POOL_NEVER_GROWS 1
/* The pool that has just handed out this block grows no further than so many bytes. */
void pool_on_limit(struct pool_ref *pool, uint64_t address, uint64_t bytes);
void pool_on_destroy(struct pool_ref *pool);

#endif
