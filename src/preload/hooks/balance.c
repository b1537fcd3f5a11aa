#include "preload/hooks/balance.h"

#include "common/lock.h"
#include "common/util.h"
#include "preload/hooks/capture.h"
#include "preload/hooks/driver.h"
#include "preload/hooks/nvml.h"
#include "preload/tracer.h"

#include <pthread.h>

enum {
    MOST_CONTEXTS = 64,
    /* Measured on an H200. It is too little to measure for each stream as it is made. */
    STREAM_BYTES = 563 * 1024,
    CU_LIMIT_STACK_SIZE = 0,
    CU_DEVICE_MULTIPROCESSORS = 16,
    CU_DEVICE_THREADS_PER_MULTIPROCESSOR = 39,
    CU_GRAPH_RESERVED = 2,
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
    uint64_t most_streams[REC_MAX_DEVICES];
} balance;

/* What a turn has put aside. */
struct turn {
    int error, cancel_state, capture_mode;
};

/* A forked child cannot use its parent's CUDA, and may have inherited the lock. */
static bool begin_turn(struct turn *turn, bool waits)
{
    if (!tracer_ledger() || tracer.options->no_balance || tracer.is_forked)
        return false;
    if (waits)
        lock_take(&balance.lock);
    else if (!lock_try(&balance.lock))
        return false;
    turn->error = errno;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &turn->cancel_state);
    turn->capture_mode = driver_relax_capture();
    return true;
}

static void end_turn(struct turn *turn)
{
    driver_restore_capture(turn->capture_mode);
    lock_release(&balance.lock);
    pthread_setcancelstate(turn->cancel_state, NULL);
    errno = turn->error;
}

static struct context *context_of(CUcontext handle)
{
    for (size_t i = 0; i < MOST_CONTEXTS; i++)
        if (balance.contexts[i].handle == handle)
            return &balance.contexts[i];
    return NULL;
}

/* What only a current context can tell. */
struct insight {
    size_t stack_size;
    uint64_t free_bytes, total_bytes;
};

static bool look_into(CUcontext handle, struct insight *insight)
{
    if (DRIVER(cuCtxPushCurrent_v2, (CUcontext), handle) != CUDA_SUCCESS)
        return false;
    bool seen =
        !DRIVER(cuCtxGetLimit, (size_t *, int), &insight->stack_size, CU_LIMIT_STACK_SIZE) &&
        !DRIVER(cuMemGetInfo_v2, (uint64_t *, uint64_t *), &insight->free_bytes,
                &insight->total_bytes);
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

uint64_t balance_before_context(int device)
{
    struct turn turn;
    uint64_t charged = 0;

    if (begin_turn(&turn, true)) {
        nvml_before_context(device);
        if (!nvml_charge(device, &charged))
            charged = 0;
        end_turn(&turn);
    }
    return charged;
}

/* Without NVML there is no figure from before the first context, which is then given all that is
 * in use on the device, other processes' share included. */
static uint64_t cost_of_context(int device, const struct insight *insight, uint64_t before)
{
    uint64_t after;
    nvml_after_context(device);
    if (nvml_charge(device, &after))
        return after > before ? after - before : 0;
    return named_contexts(device) ? 0 : insight->total_bytes - insight->free_bytes;
}

void balance_after_context(int device, CUcontext handle, uint64_t before)
{
    struct turn turn;
    if (!handle || device < 0 || device >= REC_MAX_DEVICES || !begin_turn(&turn, true))
        return;
    struct context *place = context_of(handle) ? NULL : context_of(NULL);
    struct insight insight;
    if (place && look_into(handle, &insight))
        *place = (struct context){handle, device, cost_of_context(device, &insight, before),
                                  insight.stack_size};
    end_turn(&turn);
}

void balance_end_context(CUcontext handle)
{
    struct turn turn;
    if (!handle || !begin_turn(&turn, true))
        return;
    struct context *context = context_of(handle);
    if (context) {
        balance.most_streams[context->device] = 0;
        context->handle = NULL;
    }
    end_turn(&turn);
}

void balance_wait(void)
{
    struct turn turn;
    if (begin_turn(&turn, true))
        end_turn(&turn);
}

static uint64_t attribute(int device, int name)
{
    int value = 0;
    DRIVER(cuDeviceGetAttribute, (int *, int, CUdevice), &value, name, device);
    return (uint64_t)value;
}

static uint64_t reserved_by(void *pool)
{
    uint64_t bytes;
    return driver_pool_reserve(pool, &bytes) ? bytes : 0;
}

/* What the driver's pools hold beyond the blocks that they have handed out. */
static uint64_t cached_by_driver(int device, const struct census *census)
{
    if (!census->has_used_pools)
        return 0;
    uint64_t reserved = 0;
    void *pool;
    DRIVER(cuDeviceGetGraphMemAttribute, (CUdevice, int, uint64_t *), device, CU_GRAPH_RESERVED,
           &reserved);
    if (DRIVER(cuDeviceGetDefaultMemPool, (void **, CUdevice), &pool, device) == CUDA_SUCCESS)
        reserved += reserved_by(pool);
    for (size_t i = 0; i < census->pool_count; i++)
        reserved += reserved_by((void *)(uintptr_t)census->pools[i]);
    return reserved > census->pooled_bytes ? reserved - census->pooled_bytes : 0;
}

/* False if the device has no context that answers. */
static bool add_contexts(struct rec_balance *sample)
{
    uint64_t threads = attribute(sample->device, CU_DEVICE_MULTIPROCESSORS) *
                       attribute(sample->device, CU_DEVICE_THREADS_PER_MULTIPROCESSOR);
    for (size_t i = 0; i < MOST_CONTEXTS; i++) {
        const struct context *context = &balance.contexts[i];
        struct insight insight;
        if (!context->handle || context->device != sample->device ||
            !look_into(context->handle, &insight))
            continue;
        sample->context += context->cost;
        if (insight.stack_size > context->first_stack_size)
            sample->local_memory += (insight.stack_size - context->first_stack_size) * threads;
        sample->charged = insight.total_bytes - insight.free_bytes;
    }
    return sample->charged != 0;
}

static void take_sample(int device)
{
    struct rec_balance sample = {.device = device, .time = tracer_time()};
    static struct census census; /* not on the stack, which may be a small thread's */
    if (capture_is_under_way() || !add_contexts(&sample) ||
        !ledger_census(tracer.ledger, device, &census))
        return;
    uint64_t own;
    sample.whole_device = !nvml_charge(device, &own);
    sample.charged = sample.whole_device ? sample.charged : own;
    sample.blocks = census.bytes;
    sample.rounding = census.rounding;
    sample.driver_pools = cached_by_driver(device, &census);
    /* The driver keeps a destroyed stream's memory for the next one. */
    balance.most_streams[device] = MAX(balance.most_streams[device], census.streams);
    sample.streams = balance.most_streams[device] * STREAM_BYTES;
    ledger_balance(tracer.ledger, &sample);
}

void balance_sample(int device)
{
    struct turn turn;
    if (device >= 0 && device < REC_MAX_DEVICES && begin_turn(&turn, false)) {
        take_sample(device);
        end_turn(&turn);
    }
}

void balance_sample_all(void)
{
    struct turn turn;
    if (!begin_turn(&turn, false))
        return;
    for (int device = 0; device < REC_MAX_DEVICES; device++)
        if (named_contexts(device))
            take_sample(device);
    end_turn(&turn);
}
