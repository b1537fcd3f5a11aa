/* The functions of cumemtrace.h. */
#include "cumemtrace.h"

#include "common/util.h"
#include "preload/holders/holders.h"
#include "preload/pools/pool.h"
#include "preload/process/dump.h"
#include "preload/process/reporter.h"
#include "preload/process/tracer.h"

#include <string.h>

EXPORT void cumemtrace_mark(const char *label)
{
    tracer_mark(label);
}

static struct pool_ref named(const char *name, const char *call, int device)
{
    return (struct pool_ref){.name = name && *name ? name : "unnamed",
                             .call = call,
                             .space = device == CUMEMTRACE_HOST ? POOL_ON_HOST : POOL_ON_GPU};
}

static int checked_device(int device)
{
    return device >= 0 && device < REC_MAX_DEVICES ? device : NO_DEVICE;
}

EXPORT void cumemtrace_pool_alloc(const char *pool, const void *ptr, size_t size)
{
    struct pool_ref ref = named(pool, __func__, CUMEMTRACE_ANY_DEVICE);
    pool_on_alloc(&ref, (uintptr_t)ptr, size, NO_DEVICE);
}

EXPORT void cumemtrace_pool_alloc_on(const char *pool, const void *ptr, size_t size, int device)
{
    struct pool_ref ref = named(pool, __func__, device);
    pool_on_alloc(&ref, (uintptr_t)ptr, size, checked_device(device));
}

EXPORT void cumemtrace_pool_fail(const char *pool, size_t size, int device)
{
    struct pool_ref ref = named(pool, __func__, device);
    pool_on_failure(&ref, size, checked_device(device));
}

EXPORT void cumemtrace_pool_free(const char *pool, const void *ptr)
{
    struct pool_ref ref = named(pool, __func__, CUMEMTRACE_ANY_DEVICE);
    pool_on_free(&ref, (uintptr_t)ptr);
}

EXPORT void cumemtrace_pool_destroy(const char *pool)
{
    struct pool_ref ref = named(pool, __func__, CUMEMTRACE_ANY_DEVICE);
    pool_on_destroy(&ref);
}

EXPORT void cumemtrace_dump(void)
{
    int saved;
    if (!tracer_enter(&saved))
        return;
    if (tracer_start()) {
        /* Unlike a signal, a call is never dropped. */
        if (!reporter_has_room())
            reporter_wait();
        dump_now();
    }
    tracer_leave(saved);
}

/* For the Python package, which calls it without the GIL. */
EXPORT void cumemtrace_find_holders(void)
{
    holders_find_now();
}

EXPORT int cumemtrace_get_totals(struct cumemtrace_totals *totals)
{
    if (!totals)
        return 1;
    struct rec_totals now = {0};
    int saved;
    if (tracer_ledger() && tracer_enter(&saved)) {
        now = ledger_totals(tracer.ledger);
        tracer_leave(saved);
    }
    struct cumemtrace_totals all = {
        .size = totals->size,
        .blocks = now.live[CLASS_GPU].count + now.live[CLASS_HOST].count,
        .bytes = now.live[CLASS_GPU].bytes + now.live[CLASS_HOST].bytes,
        .pool_blocks = now.live[CLASS_POOLED].count + now.host_pooled.count,
        .pool_bytes = now.live[CLASS_POOLED].bytes + now.host_pooled.bytes,
        .handles = now.live[CLASS_HANDLE].count,
        .peak_bytes = now.peak_bytes,
        .allocations = now.allocations,
        .marks = now.marks,
    };
    memcpy(totals, &all, MIN(totals->size, sizeof all));
    return 1;
}

EXPORT void cumemtrace_keep_begin(void)
{
    this_thread.keep_depth++;
}

EXPORT void cumemtrace_keep_end(void)
{
    int saved;
    if (!this_thread.keep_depth || --this_thread.keep_depth || !tracer_enter(&saved))
        return;
    if (tracer_ledger())
        ledger_end_keep_scope(tracer.ledger, this_thread.id);
    tracer_leave(saved);
}

EXPORT size_t cumemtrace_recording_path(char *buffer, size_t size)
{
    size_t length = tracer_ledger() && tracer.writer.in_file ? strlen(tracer.writer.path) : 0;
    if (!length || length >= size)
        return 0;
    memcpy(buffer, tracer.writer.path, length + 1);
    return length;
}
