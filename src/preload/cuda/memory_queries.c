/* The calls by which a program could notice the quarantine. They are hooked only while there is
 * one, and answer as if its blocks had been freed. */
#include "preload/device_use/held_blocks.h"
#include "preload/driver/driver.h"
#include "preload/intercept/quarantine.h"

static CUresult on_memory_info(const struct call *call, size_t *free_bytes, size_t *total_bytes)
{
    quarantine_drop_managed();
    CUresult status = REAL(call, (size_t *, size_t *))(free_bytes, total_bytes);
    int saved = errno;
    if (status == CUDA_SUCCESS && free_bytes && held_any())
        *free_bytes += held_from_free_memory(driver_current().device);
    errno = saved;
    return status;
}

/* For an address in a held block, one that the driver has never handed out. */
static CUdeviceptr as_if_freed(CUdeviceptr address)
{
    static const char never_allocated;
    struct held_block block;
    return held_find(address, &block) ? (uintptr_t)&never_allocated : address;
}

static CUresult on_attribute(const struct call *call, void *value, int name, CUdeviceptr address)
{
    return REAL(call, (void *, int, CUdeviceptr))(value, name, as_if_freed(address));
}

static CUresult on_attributes(const struct call *call, unsigned count, int *names, void **values,
                              CUdeviceptr address)
{
    return REAL(call, (unsigned, int *, void **, CUdeviceptr))(count, names, values,
                                                               as_if_freed(address));
}

static CUresult on_range(const struct call *call, void *start, size_t *size, CUdeviceptr address)
{
    return REAL(call, (void *, size_t *, CUdeviceptr))(start, size, as_if_freed(address));
}

/* These two take memory without making a block. */

static CUresult on_set_limit(const struct call *call, int limit, size_t value)
{
    return WITH_ROOM(REAL(call, (int, size_t))(limit, value));
}

static CUresult on_upload(const struct call *call, void *exec, CUstream stream)
{
    return WITH_ROOM(REAL(call, (void *, CUstream))(exec, stream));
}

/* clang-format off */
HOOK(cuMemGetInfo_v2, HOOK_QUARANTINE, on_memory_info, (size_t *free_bytes, size_t *total_bytes),
     (free_bytes, total_bytes))
HOOK(cuPointerGetAttribute, HOOK_QUARANTINE, on_attribute, (void *value, int name, CUdeviceptr address),
     (value, name, address))
HOOK(cuPointerGetAttributes, HOOK_QUARANTINE, on_attributes,
     (unsigned count, int *names, void **values, CUdeviceptr address), (count, names, values, address))
HOOK(cuMemGetAddressRange_v2, HOOK_QUARANTINE, on_range, (void *start, size_t *size, CUdeviceptr address),
     (start, size, address))
HOOK(cuCtxSetLimit, HOOK_QUARANTINE, on_set_limit, (int limit, size_t value), (limit, value))
HOOK_WITH(ptsz, cuGraphUpload, HOOK_QUARANTINE, on_upload, (void *exec, CUstream stream), (exec, stream))
