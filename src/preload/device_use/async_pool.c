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
};

struct pool {
    struct side_entry entry;
    int device;
};

SIDE_TABLE(pools);

static atomic_bool is_used[REC_MAX_DEVICES], is_any_used, may_have_changed;
static void *_Atomic latest_named; /* It is in the table. */
static atomic_bool has_orphans;    /* blocks that have outlived their pool, which cannot be asked */
static atomic_int being_destroyed;
static __thread uint64_t booked_unasked;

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
    if (pool) {
        side_detach(&pools, pool);
        int mode = driver_relax_capture();
        has_orphans = has_orphans || driver_pool_bytes(handle, CU_POOL_USED);
        driver_restore_capture(mode);
    }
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

static void add_pool(struct async_reserve *sum, uint64_t reserved, uint64_t used)
{
    sum->bytes += reserved;
    sum->rounding += MIN(reserved, RESERVE_STEP);
    sum->used += used;
}

/* Needs the table's lock. */
static void ask_device(struct ledger *ledger, int device, uint64_t unbooked)
{
    struct async_reserve sum = {0};
    add_pool(&sum, driver_graph_bytes(device, CU_GRAPH_RESERVED),
             has_orphans ? driver_graph_bytes(device, CU_GRAPH_USED) : 0);
    void *current;
    if (!DRIVER(cuDeviceGetMemPool, (void **, CUdevice), &current, device))
        remember(current, device);
    for (struct pool *pool = (struct pool *)pools.entries; pool; pool = pool->entry.hh.next) {
        void *handle = (void *)(uintptr_t)pool->entry.key;
        if (pool->device == device)
            add_pool(&sum, driver_pool_bytes(handle, CU_POOL_RESERVED),
                     has_orphans ? driver_pool_bytes(handle, CU_POOL_USED) : 0);
    }
    sum.used = has_orphans ? sum.used - MIN(unbooked, sum.used) : UINT64_MAX;
    /* What is held in quarantine is not the program's. */
    sum.rounding += tracer.options->quarantine;
    ledger_async_reserve(ledger, device, sum);
}

/* The pools may have handed out a block that the ledger does not have yet. */
__attribute__((noinline)) static void ask(uint64_t unbooked)
{
    struct ledger *ledger = tracer_ledger();
    if (!is_any_used || !ledger || capture_is_under_way())
        return;
    int saved = errno, mode = driver_relax_capture(), devices = 0;
    booked_unasked = 0;
    DRIVER(cuDeviceGetCount, (int *), &devices);
    side_lock(&pools);
    for (int device = 0; device < devices && device < REC_MAX_DEVICES; device++)
        if (is_used[device] && !being_destroyed)
            ask_device(ledger, device, unbooked);
    side_unlock(&pools);
    driver_restore_capture(mode);
    errno = saved;
}

__attribute__((noinline)) void async_pool_ask(void)
{
    ask(0);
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

void async_pool_drawn_on(int device, void *pool)
{
    if (device < 0 || device >= REC_MAX_DEVICES)
        return;
    if (!is_used[device])
        is_used[device] = is_any_used = true;
    if (pool && pool != latest_named)
        meet_named(pool, device);
    async_pool_refilled();
}

EVERY_CALL void async_pool_before_booking(const struct new_block *block)
{
    if (is_any_used && (booked_unasked += block->size) >= RESERVE_STEP)
        ask(block->flags & (ACCOUNT_ASYNC | ACCOUNT_GRAPH) ? block->size : 0);
}

EVERY_CALL void async_pool_after_wait(void)
{
    if (!may_have_changed || capture_is_under_way())
        return;
    may_have_changed = false;
    async_pool_ask();
}
