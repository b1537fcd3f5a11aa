/* A pool's blocks, whether a framework's hook or the program itself tells of them. These are called
 * from outside, and keep errno. */
#ifndef CMT_POOL_H
#define CMT_POOL_H

#include <stdbool.h>
#include <stdint.h>

/* A hook keeps one of these in a static variable, so that the name is looked up once. */
struct pool_ref {
    const char *name;
    bool is_framework;      /* its frees are taken on trust, and Python's stack is enough */
    _Atomic uint64_t known; /* the tracer's generation and the pool's number */
};

/* `call` must live as long as the process. NO_DEVICE means that of the segment around the block. */
void pool_on_alloc(struct pool_ref *pool, const char *call, uint64_t address, uint64_t size,
                   int device);
void pool_on_free(struct pool_ref *pool, const char *call, uint64_t address);
void pool_on_failure(struct pool_ref *pool, const char *call, uint64_t size, int device);
void pool_on_destroy(struct pool_ref *pool, const char *call);

#endif
