#include "preload/device_use/balance.h"

#include "common/lock.h"
#include "common/util.h"
#include "preload/device_use/held_blocks.h"
#include "preload/device_use/nvml.h"
#include "preload/driver/capture_state.h"
#include "preload/driver/driver.h"
#include "preload/process/tracer.h"
#include "preload/system/events.h"

#include <pthread.h>

enum {
    MOST_CONTEXTS = 64,
    /* Measured on an H200. It is too little to measure for each stream as it is made. */
    STREAM_BYTES = 563 * 1024,
    CU_LIMIT_STACK_SIZE = 0,
    CU_DEVICE_MULTIPROCESSORS = 16,
    CU_DEVICE_THREADS_PER_MULTIPROCESSOR = 39,
};

struct context {
    CUcontext handle; /* null if the place is vacant */
    int device;
    uint64_t cost;
    size_t first_stack_size;
};

/* The lock ranks before the ledger's. */
static struct {
    struct lock lock;
    struct context contexts[MOST_CONTEXTS];
} balance;

static void forget_contexts(void)
{
    balance = (__typeof__(balance)){0};
}
ON_EVENT(TRACER_STOPPED, forget_contexts);

/* What the thread gets back when it leaves. */
struct saved_state {
    int error, cancel_state, capture_mode;
};

/* A forked child cannot use its parent's CUDA, and may have inherited the lock. */
static bool enter_balance(struct saved_state *saved, bool waits)
{
    if (!tracer_ledger() || tracer.options->no_balance || tracer.is_forked)
        return false;
    if (waits)
        lock_take(&balance.lock);
    else if (!lock_try(&balance.lock))
        return false;
    saved->error = errno;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &saved->cancel_state);
    saved->capture_mode = driver_relax_capture();
    return true;
}

static void leave_balance(struct saved_state *saved)
{
    driver_restore_capture(saved->capture_mode);
    lock_release(&balance.lock);
    pthread_setcancelstate(saved->cancel_state, NULL);
    errno = saved->error;
}

static struct context *context_of(CUcontext handle)
{
    for (size_t i = 0; i < MOST_CONTEXTS; i++)
        if (balance.contexts[i].handle == handle)
            return &balance.contexts[i];
    return NULL;
}

/* What only a current context can tell. */
struct context_figures {
    size_t stack_size;
    uint64_t free_bytes, total_bytes;
};

static bool ask_context(CUcontext handle, struct context_figures *figures)
{
    if (DRIVER(cuCtxPushCurrent_v2, (CUcontext), handle) != CUDA_SUCCESS)
        return false;
    bool seen =
        !DRIVER(cuCtxGetLimit, (size_t *, int), &figures->stack_size, CU_LIMIT_STACK_SIZE) &&
        !DRIVER(cuMemGetInfo_v2, (uint64_t *, uint64_t *), &figures->free_bytes,
                &figures->total_bytes);
    DRIVER(cuCtxPopCurrent_v2, (CUcontext *), &handle);
    return seen;
}

static uint64_t named_contexts(int device)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < MOST_CONTEXTS; i++)
        if (balance.contexts[i].handle && balance.contexts[i].device == device)
            sum += balance.contexts[i].cost;
    return sum;
}

/* Every process needs one context, so only the others count towards its peak. */
static void book_contexts(int device)
{
    uint64_t first = 0;
    for (size_t i = 0; i < MOST_CONTEXTS && !first; i++)
        if (balance.contexts[i].handle && balance.contexts[i].device == device)
            first = balance.contexts[i].cost;
    ledger_context_bytes(tracer.ledger, device, named_contexts(device) - first);
}

uint64_t balance_before_context(int device)
{
    struct saved_state saved;
    uint64_t charged = 0;

    if (enter_balance(&saved, true)) {
        nvml_before_context(device);
        if (!nvml_charge(device, &charged))
            charged = 0;
        leave_balance(&saved);
    }
    return charged;
}

/* Without NVML there is no figure from before the first context, which is then given all that is
 * in use on the device, other processes' share included. */
static uint64_t cost_of_context(int device, const struct context_figures *figures, uint64_t before)
{
    uint64_t after;
    nvml_after_context(device);
    if (nvml_charge(device, &after))
        return after > before ? after - before : 0;
    return named_contexts(device) ? 0 : figures->total_bytes - figures->free_bytes;
}

void balance_after_context(int device, CUcontext handle, uint64_t before)
{
    struct saved_state saved;
    if (!handle || device < 0 || device >= REC_MAX_DEVICES || !enter_balance(&saved, true))
        return;
    struct context *vacant = context_of(handle) ? NULL : context_of(NULL);
    struct context_figures figures;
    if (vacant && ask_context(handle, &figures))
        *vacant = (struct context){handle, device, cost_of_context(device, &figures, before),
                                   figures.stack_size};
    book_contexts(device);
    leave_balance(&saved);
}

void balance_end_context(CUcontext handle)
{
    struct saved_state saved;
    if (!handle || !enter_balance(&saved, true))
        return;
    struct context *context = context_of(handle);
    if (context) {
        ledger_forget_streams(tracer.ledger, context->device);
        context->handle = NULL;
        book_contexts(context->device);
    }
    leave_balance(&saved);
}

void balance_wait(void)
{
    struct saved_state saved;
    if (enter_balance(&saved, true))
        leave_balance(&saved);
}

static uint64_t attribute(int device, int name)
{
    int value = 0;
    DRIVER(cuDeviceGetAttribute, (int *, int, CUdevice), &value, name, device);
    return (uint64_t)value;
}

/* What the driver's pools hold beyond the blocks that they have handed out. */
static uint64_t cached_by_driver(int device, const struct census *census)
{
    if (!census->has_used_pools)
        return 0;
    uint64_t reserved = driver_graph_bytes(device, CU_GRAPH_RESERVED);
    void *pool;
    if (DRIVER(cuDeviceGetDefaultMemPool, (void **, CUdevice), &pool, device) == CUDA_SUCCESS)
        reserved += driver_pool_bytes(pool, CU_POOL_RESERVED);
    for (size_t i = 0; i < census->pool_count; i++)
        reserved += driver_pool_bytes((void *)(uintptr_t)census->pools[i], CU_POOL_RESERVED);
    return reserved > census->pooled_bytes ? reserved - census->pooled_bytes : 0;
}

/* False if the device has no context that answers. */
static bool add_contexts(struct rec_balance *sample)
{
    uint64_t threads = attribute(sample->device, CU_DEVICE_MULTIPROCESSORS) *
                       attribute(sample->device, CU_DEVICE_THREADS_PER_MULTIPROCESSOR);
    for (size_t i = 0; i < MOST_CONTEXTS; i++) {
        const struct context *context = &balance.contexts[i];
        struct context_figures figures;
        if (!context->handle || context->device != sample->device ||
            !ask_context(context->handle, &figures))
            continue;
        sample->context += context->cost;
        if (figures.stack_size > context->first_stack_size)
            sample->local_memory += (figures.stack_size - context->first_stack_size) * threads;
        sample->charged = figures.total_bytes - figures.free_bytes;
    }
    return sample->charged != 0;
}

/* The sample has no `charged` if none could be taken. */
static struct rec_balance measure(int device)
{
    struct rec_balance sample = {.device = device, .time = tracer_time()};
    static struct census census; /* not on the stack, which may be a small thread's */
    if (capture_is_under_way() || !add_contexts(&sample) ||
        !ledger_census(tracer.ledger, device, &census))
        return (struct rec_balance){0};
    uint64_t own;
    sample.whole_device = !nvml_charge(device, &own);
    sample.charged = sample.whole_device ? sample.charged : own;
    /* The sheet is the program's, so what the quarantine costs is left out. */
    uint64_t held = sample.whole_device ? held_from_free_memory(device) : held_charge(device);
    sample.charged -= MIN(held, sample.charged);
    sample.blocks = census.bytes;
    sample.rounding = census.rounding;
    sample.driver_pools = cached_by_driver(device, &census);
    /* The driver keeps a destroyed stream's memory for the next one. */
    sample.streams = census.streams * STREAM_BYTES;
    return sample;
}

static void take_sample(int device)
{
    struct rec_balance sample = measure(device);
    if (sample.charged)
        ledger_balance(tracer.ledger, &sample);
}

void balance_sample(int device)
{
    struct saved_state saved;
    if (device >= 0 && device < REC_MAX_DEVICES && enter_balance(&saved, false)) {
        take_sample(device);
        leave_balance(&saved);
    }
}

void balance_sample_all(void)
{
    struct saved_state saved;
    if (!enter_balance(&saved, false))
        return;
    for (int device = 0; device < REC_MAX_DEVICES; device++)
        if (named_contexts(device))
            take_sample(device);
    leave_balance(&saved);
}

void balance_survey(int device, struct surroundings *around)
{
    enum {
        FRESH_NS = 100000000
    };
    static struct {
        int device;
        uint64_t changes, stale_at;
        struct surroundings around;
    } latest;
    struct saved_state saved;
    *around = (struct surroundings){0};
    if (device < 0 || device >= REC_MAX_DEVICES || !enter_balance(&saved, true))
        return;
    /* A loop that waits for memory changes nothing, and need not pay at each attempt. */
    struct rec_totals totals = ledger_totals(tracer.ledger);
    uint64_t changes = totals.allocations + totals.frees, time = tracer_time();
    if (device != latest.device || changes != latest.changes || time >= latest.stale_at) {
        latest =
            (__typeof__(latest)){device, changes, time + FRESH_NS, {.balance = measure(device)}};
        nvml_survey(device, &latest.around);
    }
    *around = latest.around;
    leave_balance(&saved);
}
