#include "preload/hooks/driver.h"

#include "common/util.h"
#include "common/vocabulary.h"
#include "preload/originals.h"
#include "preload/stack/loader_error.h"

#include <errno.h>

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

EVERY_CALL struct current driver_current(void)
{
    static __thread struct current last;
    static __thread unsigned ended_at_last;
    struct current now = {NULL, NO_DEVICE};
    if (DRIVER(cuCtxGetCurrent, (CUcontext *), &now.context) != CUDA_SUCCESS || !now.context)
        return (struct current){NULL, NO_DEVICE};
    unsigned ended = contexts_ended;
    if (now.context == last.context && ended == ended_at_last)
        return last;
    if (DRIVER(cuCtxGetDevice, (CUdevice *), &now.device) != CUDA_SUCCESS)
        return (struct current){now.context, now.context == last.context ? last.device : NO_DEVICE};
    ended_at_last = ended;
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

bool driver_pool_reserve(void *pool, uint64_t *bytes)
{
    enum {
        CU_POOL_RESERVED = 5
    };
    return !DRIVER(cuMemPoolGetAttribute, (void *, int, uint64_t *), pool, CU_POOL_RESERVED, bytes);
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
