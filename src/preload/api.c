/* The functions of cumemtrace.h. */
#include "cumemtrace.h"

#include "common/util.h"
#include "preload/dump.h"
#include "preload/hooks/pool.h"
#include "preload/reporter.h"
#include "preload/tracer.h"

#include <string.h>

EXPORT void cumemtrace_mark(const char *label)
{
    tracer_mark(label);
}

static struct pool_ref named(const char *name)
{
    return (struct pool_ref){.name = name && *name ? name : "unnamed"};
}

EXPORT void cumemtrace_pool_alloc(const char *pool, const void *ptr, size_t size)
{
    struct pool_ref ref = named(pool);
    pool_on_alloc(&ref, __func__, (uintptr_t)ptr, size, NO_DEVICE);
}

EXPORT void cumemtrace_pool_free(const char *pool, const void *ptr)
{
    struct pool_ref ref = named(pool);
    pool_on_free(&ref, __func__, (uintptr_t)ptr);
}

EXPORT void cumemtrace_pool_destroy(const char *pool)
{
    struct pool_ref ref = named(pool);
    pool_on_destroy(&ref, __func__);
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
        dump_request();
    }
    tracer_leave(saved);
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
        .pool_blocks = now.live[CLASS_POOLED].count,
        .pool_bytes = now.live[CLASS_POOLED].bytes,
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
    if (this_thread.keep_depth)
        this_thread.keep_depth--;
}

EXPORT size_t cumemtrace_recording_path(char *buffer, size_t size)
{
    size_t length = tracer_ledger() && tracer.writer.in_file ? strlen(tracer.writer.path) : 0;
    if (!length || length >= size)
        return 0;
    memcpy(buffer, tracer.writer.path, length + 1);
    return length;
}
