/* Sees the frees that a shared runtime refuses by itself, by exporting its free functions under the
 * runtime's own symbol versions. A plain
 * export would send one version's callers to another, and let programs that probe for CUDA find it.
 */
#include "common/text.h"
#include "preload/intercept/booking.h"
#include "preload/late_frees/runtime_frees.h"
#include "preload/system/exports.h"
#include "preload/system/loader.h"
#include "preload/system/loader_error.h"
#include "preload/system/originals.h"

/* The stream is passed on to those that take none too, where it is an unused register. */
typedef int runtime_free(void *pointer, CUstream stream);

struct target {
    const char *name, *version;
    enum resource resource;
    runtime_free *_Atomic function;
};

bool is_in_shared_runtime(const void *code)
{
    struct dl_phdr_info module;
    return loader_find((uintptr_t)code, &module) &&
           starts_with(base_name(module.dlpi_name), "libcudart");
}

/* In the loader's order: another preloaded tool, a runtime that all can see, then the caller's own,
 * which a Python wheel may have renamed. */
static void *find_function(const struct target *target, const void *caller)
{
    void *found = libc_dlsym(RTLD_NEXT, target->name);
    if (found && !is_in_shared_runtime(found))
        return found;
    found = dlvsym(RTLD_NEXT, target->name, target->version);
    if (!found)
        found = symbol_seen_from(caller, target->name, target->version, false);
    void *runtime = found ? NULL : ORIGINAL(dlopen)(target->version, RTLD_LAZY | RTLD_NOLOAD);
    if (runtime)
        found = libc_dlsym(runtime, target->name);
    return found ? found : exports_find(target->name);
}

static runtime_free *resolve(struct target *target, const void *caller)
{
    int saved = errno;
    void *error = loader_set_error_aside();
    void *found = find_function(target, caller);
    /* Its module has to stay, since the address is remembered. */
    if (found)
        symbol_seen_from(found, target->name, NULL, true);
    loader_restore_error(error);
    errno = saved;
    target->function = found;
    return found;
}

static __thread unsigned frees_under_way;

bool is_in_shared_runtime_free(void)
{
    return frees_under_way != 0;
}

static int forward(struct target *target, const void *caller, void *pointer, CUstream stream)
{
    runtime_free *function = target->function;
    if (!function && !(function = resolve(target, caller)))
        return CUDA_ERROR_NOT_INITIALIZED;
    uint32_t seen = this_thread.frees_seen;
    frees_under_way++;
    int status = function(pointer, stream);
    frees_under_way--;
    if (status != CUDA_SUCCESS && seen == this_thread.frees_seen)
        free_stopped_short(target->name, target->resource, (uintptr_t)pointer, status);
    return status;
}

#define VERSIONED(name, resource, tag, version)                                      \
    EXPORT int cmt_versioned_##name##_##tag(void *pointer, CUstream stream)          \
    {                                                                                \
        static struct target target = {#name, version, resource, (runtime_free *)0}; \
        return forward(&target, __builtin_return_address(0), pointer, stream);       \
    }                                                                                \
    __asm__(".symver cmt_versioned_" #name "_" #tag ", " #name "@" version);

#define EVERY_VERSION(name, resource, callback)                    \
    VERSIONED(name, RESOURCE_##resource, v11, "libcudart.so.11.0") \
    VERSIONED(name, RESOURCE_##resource, v12, "libcudart.so.12")   \
    VERSIONED(name, RESOURCE_##resource, v13, "libcudart.so.13")

RUNTIME_FREES(EVERY_VERSION)
