#include "preload/device_use/async_pool.h"

#include "common/util.h"
#include "preload/driver/capture_state.h"
#include "preload/driver/driver.h"
#include "preload/driver/side_table.h"
#include "preload/process/tracer.h"
#include "preload/system/events.h"

#include <stdatomic.h>
#include <stdlib.h>

enum {
    RESERVE_STEP = 32 << 20, /* A pool takes memory from the device in multiples of this. */
    CU_GRAPH_RESERVED = 2,
};

struct pool {
    struct side_entry entry;
    int device;
};

SIDE_TABLE(pools);

static atomic_bool is_used[REC_MAX_DEVICES], is_any_used, may_have_changed;
static void *_Atomic latest_named; /* It is in the table. */
static atomic_int being_destroyed;
static __thread uint64_t drawn_unasked;

static void forget_latest(void)
{
    latest_named = NULL;
}
ON_EVENT(TRACER_STOPPED, forget_latest);

/* Needs the table's lock. */
static void remember(void *handle, int device)
{
    struct pool *pool =
        side_find(&pools, (uintptr_t)handle) ?: side_add(&pools, (uintptr_t)handle, sizeof *pool);
    if (pool)
        pool->device = device;
}

void async_pool_begin_destroy(void *handle)
{
    int saved = errno;
    side_lock(&pools);
    struct pool *pool = side_find(&pools, (uintptr_t)handle);
    if (pool)
        side_detach(&pools, pool);
    latest_named = NULL;
    being_destroyed++;
    side_unlock(&pools);
    free(pool);
    errno = saved;
}

void async_pool_end_destroy(void)
{
    being_destroyed--;
    async_pool_ask();
}

static void add_reserve(struct async_reserve *sum, uint64_t bytes)
{
    sum->bytes += bytes;
    sum->rounding += MIN(bytes, RESERVE_STEP);
}

/* Needs the table's lock. */
static void ask_device(struct ledger *ledger, int device)
{
    struct async_reserve sum = {0};
    uint64_t bytes;
    void *current;
    if (!DRIVER(cuDeviceGetGraphMemAttribute, (CUdevice, int, uint64_t *), device,
                CU_GRAPH_RESERVED, &bytes))
        add_reserve(&sum, bytes);
    if (!DRIVER(cuDeviceGetMemPool, (void **, CUdevice), &current, device))
        remember(current, device);
    for (struct pool *pool = (struct pool *)pools.entries; pool; pool = pool->entry.hh.next)
        if (pool->device == device &&
            driver_pool_reserve((void *)(uintptr_t)pool->entry.key, &bytes))
            add_reserve(&sum, bytes);
    /* What is held in quarantine is not the program's. */
    sum.rounding += tracer.options->quarantine;
    ledger_async_reserve(ledger, device, sum);
}

__attribute__((noinline)) void async_pool_ask(void)
{
    struct ledger *ledger = tracer_ledger();
    if (!is_any_used || !ledger || capture_is_under_way())
        return;
    int saved = errno, mode = driver_relax_capture(), devices = 0;
    drawn_unasked = 0;
    DRIVER(cuDeviceGetCount, (int *), &devices);
    side_lock(&pools);
    for (int device = 0; device < devices && device < REC_MAX_DEVICES; device++)
        if (is_used[device] && !being_destroyed)
            ask_device(ledger, device);
    side_unlock(&pools);
    driver_restore_capture(mode);
    errno = saved;
}

void async_pool_refilled(void)
{
    if (!atomic_load_explicit(&may_have_changed, memory_order_relaxed))
        atomic_store_explicit(&may_have_changed, true, memory_order_relaxed);
}

SELDOM static void meet_named(void *pool, int device)
{
    side_lock(&pools);
    remember(pool, device);
    latest_named = pool;
    side_unlock(&pools);
}

void async_pool_drawn_on(int device, void *pool, uint64_t size)
{
    if (device < 0 || device >= REC_MAX_DEVICES)
        return;
    if (!is_used[device])
        is_used[device] = is_any_used = true;
    if (pool && pool != latest_named)
        meet_named(pool, device);
    async_pool_refilled();
    drawn_unasked += size;
    if (drawn_unasked >= RESERVE_STEP)
        async_pool_ask();
}

void async_pool_after_wait(void)
{
    if (!may_have_changed || capture_is_under_way())
        return;
    may_have_changed = false;
    async_pool_ask();
}
