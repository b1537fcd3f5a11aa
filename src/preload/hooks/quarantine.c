#include "preload/hooks/quarantine.h"

#include "common/hash.h"
#include "common/lock.h"
#include "preload/hooks/capture.h"
#include "preload/hooks/driver.h"

#include <stdlib.h>

struct held {
    UT_hash_handle hh;
    uint64_t address, size;
    CUcontext owner;   /* whose end frees it; null for stream-ordered memory */
    CUcontext used_in; /* whose work may still use it, after a free that did not wait */
    bool is_pinned;
};

/* The lock is never held across a call of the driver's or the ledger's. */
static struct {
    struct lock lock;
    struct held *blocks; /* oldest first */
    uint64_t bytes;
} quarantine;

static struct held *find(uint64_t address)
{
    struct held *held;
    HASH_FIND(hh, quarantine.blocks, &address, sizeof address, held);
    return held;
}

static bool holds(uint64_t address)
{
    lock_take(&quarantine.lock);
    bool found = find(address) != NULL;
    lock_release(&quarantine.lock);
    return found;
}

static void take_out(struct held *held)
{
    HASH_DEL(quarantine.blocks, held);
    quarantine.bytes -= held->size;
}

static CUresult wait_for(CUcontext context)
{
    CUresult status = DRIVER(cuCtxPushCurrent_v2, (CUcontext), context);
    if (status != CUDA_SUCCESS)
        return status;
    status = DRIVER(cuCtxSynchronize, (void));
    DRIVER(cuCtxPopCurrent_v2, (CUcontext *), &context);
    return status;
}

static void hand_back(const struct held *held)
{
    if (held->used_in)
        wait_for(held->used_in);
    if (held->is_pinned)
        DRIVER(cuMemFreeHost, (uint64_t), held->address);
    else
        DRIVER(cuMemFree_v2, (CUdeviceptr), held->address);
}

/* False if nothing had to go. A free would break a capture, so none is made during one. */
static bool shrink_to(uint64_t bytes)
{
    for (bool any = false;; any = true) {
        lock_take(&quarantine.lock);
        struct held *oldest =
            quarantine.bytes > bytes && !capture_is_under_way() ? quarantine.blocks : NULL;
        if (oldest)
            take_out(oldest);
        lock_release(&quarantine.lock);
        if (!oldest)
            return any;
        hand_back(oldest);
        free(oldest);
    }
}

static bool add(const struct held *block)
{
    struct held *held = malloc(sizeof *held);
    if (!held)
        return false;
    *held = *block;
    lock_take(&quarantine.lock);
    HASH_ADD(hh, quarantine.blocks, address, sizeof held->address, held);
    bool added = held->hh.tbl != NULL;
    quarantine.bytes += added ? held->size : 0;
    lock_release(&quarantine.lock);
    if (!added)
        free(held);
    return added;
}

/* Wherever the driver might refuse the free or needs the address back, the free is forwarded: in a
 * capture, for a graph's memory, for managed memory in a stream, and if the wait fails. */
static bool hold(const struct pending_free *pending, bool synchronises)
{
    if (!pending->booked || !pending->size || pending->size > tracer.options->quarantine ||
        (pending->account_flags & ACCOUNT_GRAPH) || capture_is_under_way() ||
        (!synchronises && pending->resource == RESOURCE_MANAGED))
        return false;
    struct held block = {.address = pending->key.address,
                         .size = pending->size,
                         .owner = (CUcontext)(uintptr_t)pending->context,
                         .is_pinned = pending->resource == RESOURCE_PINNED};
    CUcontext context = block.owner ? block.owner : driver_current().context;
    size_t free_bytes, total_bytes;
    /* With no wait, another harmless call has to show that the driver would listen. */
    if (!context ||
        (synchronises ? wait_for(context)
                      : DRIVER(cuMemGetInfo_v2, (size_t *, size_t *), &free_bytes, &total_bytes)))
        return false;
    block.used_in = synchronises ? NULL : context;
    shrink_to(tracer.options->quarantine - block.size);
    return add(&block);
}

bool quarantine_consider(struct release *release, bool synchronises, CUresult *status)
{
    int saved = errno;
    bool is_stale = !release->pending.serial && holds(release->pending.key.address);
    if (is_stale)
        release->flags |= BAD_FREE_QUARANTINED;
    *status = is_stale ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
    bool taken = is_stale || hold(&release->pending, synchronises);
    errno = saved;
    return taken;
}

bool quarantine_give_way(void)
{
    int saved = errno;
    bool any = shrink_to(0);
    errno = saved;
    return any;
}

void quarantine_end_context(CUcontext context)
{
    struct held *held, *next;
    lock_take(&quarantine.lock);
    HASH_ITER (hh, quarantine.blocks, held, next) {
        if (held->used_in == context)
            held->used_in = NULL;
        if (context && held->owner == context) {
            take_out(held);
            free(held);
        }
    }
    lock_release(&quarantine.lock);
}

void quarantine_forget(void)
{
    memset(&quarantine, 0, sizeof quarantine);
}
