#include "preload/device_use/async_pool.h"

#include "preload/driver/capture_state.h"
#include "preload/driver/driver.h"
#include "preload/process/tracer.h"

#include <stdatomic.h>

static atomic_bool is_used[REC_MAX_DEVICES], is_any_used, may_have_changed;

void async_pool_touched(void)
{
    if (!atomic_load_explicit(&may_have_changed, memory_order_relaxed))
        atomic_store_explicit(&may_have_changed, true, memory_order_relaxed);
}

void async_pool_drawn_on(int device)
{
    if (device >= 0 && device < REC_MAX_DEVICES && !is_used[device])
        is_used[device] = is_any_used = true;
}

static void ask_device(struct ledger *ledger, int device)
{
    void *pool;
    uint64_t bytes;
    if (DRIVER(cuDeviceGetMemPool, (void **, CUdevice), &pool, device) == CUDA_SUCCESS &&
        driver_pool_reserve(pool, &bytes))
        ledger_async_reserve(ledger, device, bytes);
}

void async_pool_ask(void)
{
    struct ledger *ledger = tracer_ledger();
    if (!is_any_used || !ledger || capture_is_under_way())
        return;
    int saved = errno, mode = driver_relax_capture(), devices = 0;
    DRIVER(cuDeviceGetCount, (int *), &devices);
    for (int device = 0; device < devices && device < REC_MAX_DEVICES; device++)
        if (is_used[device])
            ask_device(ledger, device);
    driver_restore_capture(mode);
    errno = saved;
}

void async_pool_after_wait(void)
{
    if (!may_have_changed || capture_is_under_way())
        return;
    may_have_changed = false;
    async_pool_ask();
}
