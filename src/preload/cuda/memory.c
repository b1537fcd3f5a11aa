/* Plain memory: device, pitched, managed and pinned. */
#include "preload/device_use/async_pool.h"
#include "preload/intercept/booking.h"
#include "preload/intercept/quarantine.h"

BUSY_HANDLER on_alloc(const struct call *call, CUdeviceptr *address, size_t size)
{
    struct allocation a = {.call = call, .resource = RESOURCE_DEVICE, .size = size};
    while (alloc_attempt(&a))
        a.status = REAL(call, (CUdeviceptr *, size_t))(address, size);
    return alloc_end(&a, a.status ? 0 : *address);
}

/* The block is as large as its rows with their padding, all of which the program may address. */
static CUresult on_alloc_pitch(const struct call *call, CUdeviceptr *address, size_t *pitch,
                               size_t width, size_t height, unsigned element)
{
    struct allocation a = {.call = call, .resource = RESOURCE_DEVICE};
    while (alloc_attempt(&a))
        a.status = REAL(call, (CUdeviceptr *, size_t *, size_t, size_t, unsigned))(
            address, pitch, width, height, element);
    a.size = (a.status ? width : *pitch) * height;
    return alloc_end(&a, a.status ? 0 : *address);
}

static CUresult on_alloc_managed(const struct call *call, CUdeviceptr *address, size_t size,
                                 unsigned flags)
{
    struct allocation a = {.call = call, .resource = RESOURCE_MANAGED, .size = size};
    while (alloc_attempt(&a))
        a.status = REAL(call, (CUdeviceptr *, size_t, unsigned))(address, size, flags);
    return alloc_end(&a, a.status ? 0 : *address);
}

static CUresult on_alloc_host(const struct call *call, void **address, size_t size)
{
    struct allocation a = {.call = call, .resource = RESOURCE_PINNED, .size = size};
    while (alloc_attempt(&a))
        a.status = REAL(call, (void **, size_t))(address, size);
    return alloc_end(&a, a.status ? 0 : (uintptr_t)*address);
}

static CUresult on_host_alloc(const struct call *call, void **address, size_t size, unsigned flags)
{
    struct allocation a = {.call = call, .resource = RESOURCE_PINNED, .size = size};
    while (alloc_attempt(&a))
        a.status = REAL(call, (void **, size_t, unsigned))(address, size, flags);
    return alloc_end(&a, a.status ? 0 : (uintptr_t)*address);
}

BUSY_HANDLER free_memory(const struct call *call, enum resource resource, uint64_t address)
{
    struct release release;
    CUresult status;
    free_begin(&release, call, resource, address);
    if (quarantine_takes(&release, true, &status))
        return free_end(&release, status);
    status = REAL(call, (uint64_t))(address);
    if (status == CUDA_SUCCESS)
        quarantine_after_free(&release);
    /* This free is a wait too, at which the block's pool gives memory up. */
    if (release.pending.booked && release.pending.account_flags & ACCOUNT_ASYNC)
        async_pool_ask();
    return free_end(&release, status);
}

BUSY_HANDLER on_free(const struct call *call, CUdeviceptr address)
{
    return free_memory(call, RESOURCE_DEVICE, address);
}

static CUresult on_free_host(const struct call *call, void *address)
{
    return free_memory(call, RESOURCE_PINNED, (uintptr_t)address);
}

/* clang-format off */
HOOK(cuMemAlloc_v2, 0, on_alloc, (CUdeviceptr *address, size_t size), (address, size))
HOOK(cuMemAllocPitch_v2, 0, on_alloc_pitch,
     (CUdeviceptr *address, size_t *pitch, size_t width, size_t height, unsigned element),
     (address, pitch, width, height, element))
HOOK(cuMemAllocManaged, 0, on_alloc_managed, (CUdeviceptr *address, size_t size, unsigned flags),
     (address, size, flags))
HOOK(cuMemAllocHost_v2, 0, on_alloc_host, (void **address, size_t size), (address, size))
HOOK(cuMemHostAlloc, 0, on_host_alloc, (void **address, size_t size, unsigned flags),
     (address, size, flags))
HOOK(cuMemFree_v2, 0, on_free, (CUdeviceptr address), (address))
HOOK(cuMemFreeHost, 0, on_free_host, (void *address), (address))
