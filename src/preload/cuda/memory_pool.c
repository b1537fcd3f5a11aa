/* The driver's stream-ordered pools: their handles, and the calls that make them give memory up. */
#include "preload/cuda/handle.h"
#include "preload/device_use/async_pool.h"
#include "preload/device_use/balance.h"

static CUresult shrunk(CUresult status)
{
    if (status == CUDA_SUCCESS)
        async_pool_ask();
    return status;
}

/* A pool's blocks outlive it, so its end takes none of them. No sample may ask it once it is gone.
 */
static CUresult on_destroy(const struct call *call, void *pool)
{
    struct release release;
    free_begin(&release, call, RESOURCE_MEMORY_POOL, (uintptr_t)pool);
    balance_wait();
    async_pool_begin_destroy(pool);
    CUresult status = REAL(call, (void *))(pool);
    async_pool_end_destroy();
    return handle_destroyed(&release, status);
}

static CUresult on_trim(const struct call *call, void *pool, size_t keep)
{
    return shrunk(REAL(call, (void *, size_t))(pool, keep));
}

static CUresult on_trim_graphs(const struct call *call, CUdevice device)
{
    return shrunk(REAL(call, (CUdevice))(device));
}

/* clang-format off */
HOOK_MAKES(cuMemPoolCreate, MEMORY_POOL, BEYOND_CONTEXT, (void **made, void *properties),
           (made, properties))
HOOK_MAKES(cuMemPoolImportFromShareableHandle, MEMORY_POOL, BEYOND_CONTEXT,
           (void **made, void *shared, int type, uint64_t flags), (made, shared, type, flags))
HOOK(cuMemPoolDestroy, 0, on_destroy, (void *pool), (pool))
HOOK(cuMemPoolTrimTo, 0, on_trim, (void *pool, size_t keep), (pool, keep))
HOOK(cuDeviceGraphMemTrim, 0, on_trim_graphs, (CUdevice device), (device))
