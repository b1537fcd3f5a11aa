/* Handles that hold memory: streams, events, modules, libraries, textures and surfaces. */
#include "preload/cuda/handle.h"

#include "preload/driver/capture_state.h"
#include "preload/driver/driver.h"

enum {
    CONTEXT_IS_DESTROYED = 709
};

CUresult handle_made(const struct call *call, enum resource resource, enum lifetime lifetime,
                     CUresult status, void *const *handle)
{
    struct allocation a = {.call = call,
                           .resource = resource,
                           .outlives_context = lifetime == BEYOND_CONTEXT,
                           .status = status};
    return alloc_end(&a, status ? 0 : (uintptr_t)*handle);
}

CUresult handle_destroyed(struct release *release, CUresult status)
{
    /* The driver may find a dead handle out by looking for its context. */
    if (status == CONTEXT_IS_DESTROYED && !release->pending.booked)
        free_end_as(release, FREE_REJECTED, status);
    else
        free_end(release, status);
    return status;
}

CUresult handle_destroy(const struct call *call, enum resource resource, void *handle)
{
    struct release release;
    free_begin(&release, call, resource, (uintptr_t)handle);
    return handle_destroyed(&release, REAL(call, (void *))(handle));
}

static CUresult on_stream_destroy(const struct call *call, CUstream stream)
{
    capture_end_stream(stream);
    return handle_destroy(call, RESOURCE_STREAM, stream);
}

/* Textures and surfaces are numbered from 1 in each context, so the context is part of the key. */
static uint64_t view_key(uint64_t view)
{
    return view ? ((uint64_t)(uintptr_t)driver_current().context << 16) + view : 0;
}

static CUresult view_made(const struct call *call, enum resource resource, CUresult status,
                          const uint64_t *view)
{
    struct allocation a = {.call = call, .resource = resource, .status = status};
    return alloc_end(&a, status ? 0 : view_key(*view));
}

static CUresult view_destroy(const struct call *call, enum resource resource, uint64_t view)
{
    struct release release;
    free_begin(&release, call, resource, view_key(view));
    return free_end(&release, REAL(call, (uint64_t))(view));
}

static CUresult on_texture(const struct call *call, uint64_t *made, void *memory, void *sampling,
                           void *format)
{
    CUresult status =
        REAL(call, (uint64_t *, void *, void *, void *))(made, memory, sampling, format);
    return view_made(call, RESOURCE_TEXTURE, status, made);
}

static CUresult on_surface(const struct call *call, uint64_t *made, void *memory)
{
    return view_made(call, RESOURCE_SURFACE, REAL(call, (uint64_t *, void *))(made, memory), made);
}

static CUresult on_texture_destroy(const struct call *call, uint64_t texture)
{
    return view_destroy(call, RESOURCE_TEXTURE, texture);
}

static CUresult on_surface_destroy(const struct call *call, uint64_t surface)
{
    return view_destroy(call, RESOURCE_SURFACE, surface);
}

/* clang-format off */
HOOK(cuTexObjectCreate, 0, on_texture, (uint64_t *made, void *memory, void *sampling, void *format),
     (made, memory, sampling, format))
HOOK(cuSurfObjectCreate, 0, on_surface, (uint64_t *made, void *memory), (made, memory))
HOOK(cuTexObjectDestroy, 0, on_texture_destroy, (uint64_t texture), (texture))
HOOK(cuSurfObjectDestroy, 0, on_surface_destroy, (uint64_t surface), (surface))

HOOK_MAKES(cuStreamCreate, STREAM, WITH_CONTEXT, (void **made, unsigned flags), (made, flags))
HOOK_MAKES(cuStreamCreateWithPriority, STREAM, WITH_CONTEXT,
           (void **made, unsigned flags, int priority), (made, flags, priority))
HOOK_MAKES(cuGreenCtxStreamCreate, STREAM, BEYOND_CONTEXT,
           (void **made, void *context, unsigned flags, int priority), (made, context, flags, priority))
HOOK(cuStreamDestroy, 0, on_stream_destroy, (CUstream stream), (stream))
HOOK(cuStreamDestroy_v2, 0, on_stream_destroy, (CUstream stream), (stream))

HOOK_MAKES(cuEventCreate, EVENT, WITH_CONTEXT, (void **made, unsigned flags), (made, flags))
HOOK_MAKES(cuIpcOpenEventHandle, EVENT, WITH_CONTEXT, (void **made, struct ipc_handle handle),
           (made, handle))
HOOK_DESTROYS(cuEventDestroy, EVENT)
HOOK_DESTROYS(cuEventDestroy_v2, EVENT)

HOOK_MAKES(cuModuleLoad, MODULE, WITH_CONTEXT, (void **made, const char *path), (made, path))
HOOK_MAKES(cuModuleLoadData, MODULE, WITH_CONTEXT, (void **made, void *image), (made, image))
HOOK_MAKES(cuModuleLoadFatBinary, MODULE, WITH_CONTEXT, (void **made, void *image), (made, image))
HOOK_MAKES(cuModuleLoadDataEx, MODULE, WITH_CONTEXT,
           (void **made, void *image, unsigned count, void *options, void *values),
           (made, image, count, options, values))
HOOK_DESTROYS(cuModuleUnload, MODULE)

#define LIBRARY_PARAMETERS (void **made, void *code, void *jit_options, void *jit_values, \
                            unsigned jit_count, void *options, void *values, unsigned count)
#define LIBRARY_ARGUMENTS (made, code, jit_options, jit_values, jit_count, options, values, count)
HOOK_MAKES(cuLibraryLoadData, LIBRARY, BEYOND_CONTEXT, LIBRARY_PARAMETERS, LIBRARY_ARGUMENTS)
HOOK_MAKES(cuLibraryLoadFromFile, LIBRARY, BEYOND_CONTEXT, LIBRARY_PARAMETERS, LIBRARY_ARGUMENTS)
HOOK_DESTROYS(cuLibraryUnload, LIBRARY)
