/* CuPy's adapter, for a tracer that joins a running process. */
#ifndef CMT_POOLS_CUPY_H
#define CMT_POOLS_CUPY_H

#include "preload/pools/pool.h"

struct cupy_listener {
    __typeof__(pool_on_alloc) *on_alloc;
    __typeof__(pool_on_free) *on_free;
    __typeof__(pool_on_failure) *on_failure;
};

struct cupy_function {
    void *original, *replacement;
};

/* Replaces the two functions in their capsules, and says which they are. The caller has the GIL. */
bool cupy_bind(const struct cupy_listener *to, struct cupy_function functions[2]);

#endif
