/* Stream-ordered memory. It belongs to a pool of the device's, so it survives a reset. */
#include "preload/cuda/graph_plan.h"
#include "preload/device_use/async_pool.h"
#include "preload/driver/capture_state.h"
#include "preload/driver/driver.h"
#include "preload/driver/location.h"
#include "preload/intercept/booking.h"
#include "preload/intercept/quarantine.h"

static bool has_one_device(void)
{
    static _Atomic int known;
    int count = known;
    if (!count && DRIVER(cuDeviceGetCount, (int *), &count) == CUDA_SUCCESS)
        known = count;
    return count == 1;
}

/* The stream may be another device's than the current one, and a pool the host's too. Asking the
 * stream would break a capture, so the block is asked. */
static void locate(struct allocation *a, CUdeviceptr address, bool names_pool)
{
    struct location location = {LOCATION_DEVICE, 0};
    if (names_pool || !has_one_device())
        location = pointer_location(address);
    a->has_device = true;
    a->device = location.type == LOCATION_UNKNOWN ? driver_current().device : location.id;
    if (location.type == LOCATION_HOST)
        a->resource = RESOURCE_PINNED;
}

BUSY_HANDLER finish(struct allocation *a, const CUdeviceptr *address, CUstream stream,
                    void *named_pool)
{
    if (a->status || !*address)
        return alloc_end(a, 0);
    stream = call_stream(a->call, stream);
    if (capture_includes(stream)) {
        plan_alloc(capture_graph(stream), a->call, *address, a->size, driver_current().device);
        return a->status;
    }
    locate(a, *address, named_pool);
    if (a->resource == RESOURCE_DEVICE)
        async_pool_drawn_on(a->device, named_pool);
    return alloc_end(a, *address);
}

static struct allocation request(const struct call *call, size_t size)
{
    return (struct allocation){.call = call,
                               .resource = RESOURCE_DEVICE,
                               .size = size,
                               .flags = ACCOUNT_ASYNC,
                               .outlives_context = true};
}

BUSY_HANDLER on_alloc(const struct call *call, CUdeviceptr *address, size_t size, CUstream stream)
{
    struct allocation a = request(call, size);
    while (alloc_attempt(&a))
        a.status = REAL(call, (CUdeviceptr *, size_t, CUstream))(address, size, stream);
    return finish(&a, address, stream, NULL);
}

static CUresult on_alloc_from_pool(const struct call *call, CUdeviceptr *address, size_t size,
                                   void *pool, CUstream stream)
{
    struct allocation a = request(call, size);
    while (alloc_attempt(&a))
        a.status =
            REAL(call, (CUdeviceptr *, size_t, void *, CUstream))(address, size, pool, stream);
    return finish(&a, address, stream, pool);
}

SELDOM static CUresult capture_free(const struct call *call, CUdeviceptr address, CUstream stream)
{
    CUresult status = REAL(call, (CUdeviceptr, CUstream))(address, stream);
    if (status == CUDA_SUCCESS)
        plan_free(capture_graph(call_stream(call, stream)), call, address);
    return watch_refusal(call, RESOURCE_DEVICE, address, 0, status);
}

BUSY_HANDLER on_free(const struct call *call, CUdeviceptr address, CUstream stream)
{
    if (capture_includes(call_stream(call, stream)))
        return capture_free(call, address, stream);
    struct release release;
    CUresult status;
    async_pool_refilled();
    free_begin(&release, call, RESOURCE_DEVICE, address);
    if (!quarantine_takes(&release, false, &status))
        status = REAL(call, (CUdeviceptr, CUstream))(address, stream);
    return free_end(&release, status);
}

/* clang-format off */
HOOK_WITH(ptsz, cuMemAllocAsync, 0, on_alloc, (CUdeviceptr *address, size_t size, CUstream stream),
          (address, size, stream))
HOOK_WITH(ptsz, cuMemAllocFromPoolAsync, 0, on_alloc_from_pool,
          (CUdeviceptr *address, size_t size, void *pool, CUstream stream),
          (address, size, pool, stream))
HOOK_WITH(ptsz, cuMemFreeAsync, 0, on_free, (CUdeviceptr address, CUstream stream), (address, stream))
