#include "preload/driver/driver.h"

#include "common/clock.h"
#include "common/lock.h"
#include "common/util.h"
#include "common/vocabulary.h"
#include "preload/driver/side_table.h"
#include "preload/system/loader_error.h"
#include "preload/system/originals.h"

#include <errno.h>
#include <stdlib.h>

void *driver_symbol(const char *symbol)
{
    /* The handle is never closed, so the functions stay where they are. */
    static void *_Atomic handle;
    int saved = errno;
    void *error = loader_set_error_aside();
    if (!handle)
        handle = ORIGINAL(dlopen)("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    void *function = handle ? libc_dlsym(handle, symbol) : NULL;
    loader_restore_error(error);
    errno = saved;
    return function;
}

/* The linker gathers DRIVER's rows between these. */
extern struct driver_function first_function[] __asm__("__start_cmt_driver");
extern struct driver_function past_last_function[] __asm__("__stop_cmt_driver");

static _Atomic bool all_resolved;

SELDOM void *driver_resolve(struct driver_function *function)
{
    if (!all_resolved)
        function->address = driver_symbol(function->symbol);
    return function->address;
}

void driver_resolve_all(void)
{
    for (struct driver_function *row = first_function; row < past_last_function; row++)
        driver_resolve(row);
    all_resolved = true;
}

static _Atomic unsigned contexts_ended;

struct green_context {
    struct side_entry entry;
    CUcontext as_context;
    struct current owner;
};

SIDE_TABLE(green_contexts);

void driver_add_green_context(void *green, CUcontext as_context, struct current owner)
{
    side_lock(&green_contexts);
    struct green_context *entry = side_find(&green_contexts, (uintptr_t)green);
    if (entry || (entry = side_add(&green_contexts, (uintptr_t)green, sizeof *entry))) {
        entry->as_context = as_context;
        entry->owner = owner;
    }
    side_unlock(&green_contexts);
    driver_forget_contexts();
}

void driver_remove_green_context(void *green)
{
    side_lock(&green_contexts);
    struct green_context *entry = side_find(&green_contexts, (uintptr_t)green);
    if (entry)
        side_detach(&green_contexts, entry);
    side_unlock(&green_contexts);
    free(entry);
    driver_forget_contexts();
}

struct current driver_green_context_owner(void *green)
{
    side_lock(&green_contexts);
    const struct green_context *entry = side_find(&green_contexts, (uintptr_t)green);
    struct current owner = entry ? entry->owner : (struct current){NULL, NO_DEVICE};
    side_unlock(&green_contexts);
    return owner;
}

SELDOM static CUcontext owner_of(CUcontext context)
{
    CUcontext owner = context;
    side_lock(&green_contexts);
    for (const struct side_entry *it = green_contexts.entries; it; it = it->hh.next)
        if (((const struct green_context *)it)->as_context == context)
            owner = ((const struct green_context *)it)->owner.context;
    side_unlock(&green_contexts);
    return owner;
}

EVERY_CALL struct current driver_current(void)
{
    static __thread struct current last;
    static __thread CUcontext last_handle;
    static __thread unsigned ended_at_last;
    CUcontext handle = NULL;
    if (DRIVER(cuCtxGetCurrent, (CUcontext *), &handle) != CUDA_SUCCESS || !handle)
        return (struct current){NULL, NO_DEVICE};
    unsigned ended = contexts_ended;
    if (handle == last_handle && ended == ended_at_last)
        return last;
    struct current now = {side_is_empty(&green_contexts) ? handle : owner_of(handle), NO_DEVICE};
    if (DRIVER(cuCtxGetDevice, (CUdevice *), &now.device) != CUDA_SUCCESS)
        return (struct current){now.context, handle == last_handle ? last.device : NO_DEVICE};
    ended_at_last = ended;
    last_handle = handle;
    return last = now;
}

void driver_forget_contexts(void)
{
    contexts_ended++;
}

static int exchange_capture_mode(int mode)
{
    DRIVER(cuThreadExchangeStreamCaptureMode, (int *), &mode);
    return mode;
}

int driver_relax_capture(void)
{
    enum {
        CU_CAPTURE_MODE_RELAXED = 2
    };
    return exchange_capture_mode(CU_CAPTURE_MODE_RELAXED);
}

void driver_restore_capture(int mode)
{
    exchange_capture_mode(mode);
}

uint64_t driver_pool_bytes(void *pool, enum pool_figure figure)
{
    uint64_t bytes;
    return DRIVER(cuMemPoolGetAttribute, (void *, int, uint64_t *), pool, (int)figure, &bytes)
               ? 0
               : bytes;
}

uint64_t driver_graph_bytes(int device, enum graph_figure figure)
{
    uint64_t bytes;
    return DRIVER(cuDeviceGetGraphMemAttribute, (CUdevice, int, uint64_t *), device, (int)figure,
                  &bytes)
               ? 0
               : bytes;
}

/* Drivers before CUDA 12.5 can only be asked about the streams that the default one waits for. */
static void record_all_work(CUcontext context, void *event)
{
    if (DRIVER(cuCtxRecordEvent, (CUcontext, void *), context, event) != CUDA_SUCCESS)
        DRIVER(cuEventRecord, (void *, CUstream), event, CU_STREAM_LEGACY);
}

static bool completes_by(void *event, uint64_t deadline)
{
    while (DRIVER(cuEventQuery, (void *), event) == CUDA_ERROR_NOT_READY) {
        if (clock_ns(CLOCK_MONOTONIC) > deadline)
            return false;
        lock_pause(NS_PER_SECOND / 1000);
    }
    return true;
}

/* A context that is gone or has faulted runs nothing. */
bool driver_is_idle_by(CUcontext context, uint64_t deadline)
{
    enum {
        CU_EVENT_DISABLE_TIMING = 2
    };
    if (!context || DRIVER(cuCtxPushCurrent_v2, (CUcontext), context) != CUDA_SUCCESS)
        return true;
    bool is_idle = true;
    void *event;
    if (!DRIVER(cuEventCreate, (void **, unsigned), &event, CU_EVENT_DISABLE_TIMING)) {
        record_all_work(context, event);
        is_idle = completes_by(event, deadline);
        DRIVER(cuEventDestroy_v2, (void *), event);
    }
    DRIVER(cuCtxPopCurrent_v2, (CUcontext *), &context);
    return is_idle;
}

bool driver_status_is_sticky(CUresult status)
{
    enum {
        UNCORRECTABLE_ECC = 214,
        CONTAINED = 226,
        ILLEGAL_ADDRESS = 700,
        LAUNCH_TIMEOUT = 702,
        ASSERT = 710,
        HARDWARE_STACK_ERROR = 714, /* and the faults of an instruction, up to */
        LAUNCH_FAILED = 719,
        TENSOR_MEMORY_LEAK = 721,
    };
    return status == UNCORRECTABLE_ECC || status == CONTAINED || status == ILLEGAL_ADDRESS ||
           status == LAUNCH_TIMEOUT || status == ASSERT || status == TENSOR_MEMORY_LEAK ||
           (status >= HARDWARE_STACK_ERROR && status <= LAUNCH_FAILED);
}
