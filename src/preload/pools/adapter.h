/* An adapter tells the tracer of one framework's pool blocks. It is a file in this folder that ends
 * in POOL_ADAPTER, with a row in common/pools/table.h.
 *
 * An adapter finds its target by symbol, and changes nothing unless it has found all of it. If it
 * stays unbound while the pool is in use, the report is incomplete. */
#ifndef CMT_ADAPTER_H
#define CMT_ADAPTER_H

#include "preload/pools/pool.h"

#include <link.h>

/* The functions are the moments at which an adapter can bind. Any may be null. */
struct pool_adapter {
    enum known_pool pool;
    /* The row's file has been loaded. This and the next must not ask for the loader's lock. */
    void (*on_file)(const struct dl_phdr_info *module);
    /* A module that is linked with that file has been loaded. */
    void (*on_caller)(const struct dl_phdr_info *module);
    /* Python is about to run an extension's init function, and the thread has the GIL. */
    void (*on_import)(const char *path, const char *function);
    /* cuInit has succeeded, perhaps not for the first time. */
    void (*on_cuda_start)(void);
};

/* POOL_ADAPTER(RMM, .on_file = find_functions) */
#define POOL_ADAPTER(id, ...)                                                                     \
    static const struct pool_adapter adapter_##id = {.pool = POOL_##id, __VA_ARGS__};             \
    __attribute__((                                                                               \
        used, section("cmt_pool_adapters"))) static const struct pool_adapter *const entry_##id = \
        &adapter_##id

/* The recording notes that the pool hides nothing: its adapter is bound, or it is switched off. */
void adapter_vouch_for(enum known_pool pool);

/* The entry points report these. They keep errno and dlerror. */
void adapters_before_dlopen(void);
void adapters_before_dlsym(void *handle, const char *name);
/* The thread is inside a hook. */
void adapters_after_cuda_start(void);

#endif
