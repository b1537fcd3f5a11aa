/* The loader's functions: dlsym hands out wrappers for the driver's, and dlopen and dlclose are
 * only watched. See trampolines.S. */
#include "preload/driver/driver.h"
#include "preload/entry/deepbind.h"
#include "preload/entry/versions.h"
#include "preload/intercept/hook.h"
#include "preload/intercept/quarantine.h"
#include "preload/late_frees/cupti.h"
#include "preload/pools/adapter.h"
#include "preload/python/stack.h"
#include "preload/stack/native.h"
#include "preload/system/originals.h"

struct route {
    void *jump;
    void *result;
};

/* What the caller's own dlsym would find. The exports are hidden from it: see exports.map. */
static void *look_up(void *handle, const char *name, const void *caller)
{
    void *found = libc_dlsym(handle, name);
    if (!found && (handle == RTLD_DEFAULT || handle == RTLD_NEXT))
        found = symbol_seen_from(caller, name, NULL, false);
    return found;
}

static void *wrapper_for(struct hook *hook, void *handle, const void *caller)
{
    void *own = driver_symbol(hook->symbol);
    void *found = own ? look_up(handle, hook->symbol, caller) : NULL;
    if (!found)
        return NULL;
    if (found != own) /* another tool's; if it comes after the tracer, the export leads to it */
        return handle == RTLD_DEFAULT && found == hook_next(hook) ? hook->linked : NULL;
    /* A tool that wraps dlsym too has its say, so that the tracer does not cut it out. */
    bool is_handle = handle != RTLD_DEFAULT && handle != RTLD_NEXT;
    found = is_handle ? ORIGINAL(dlsym)(handle, hook->symbol) : own;
    if (!found)
        return NULL;
    hook->found = found;
    cupti_driver_sought_by(caller);
    return hook->dynamic;
}

/* Sanitizers call this before they can serve a libc function, so other names touch none. */
struct route route_dlsym(void *handle, const char *name, const void *caller)
{
    int saved;
    void *wrapper = NULL;
    if (name[0] == 'P' && name[1] == 'y')
        python_stack_look_again();
    adapters_before_dlsym(handle, name);
    if (name[0] == 'n' && name[1] == 'v' && name[2] == 'm' && tracer_enter(&saved)) {
        quarantine_before_lookup(name);
        tracer_leave(saved);
    }
    if (name[0] == 'c' && name[1] == 'u' && tracer_enter(&saved)) {
        struct hook *hook = hook_named(name);
        wrapper = hook ? wrapper_for(hook, handle, caller) : NULL;
        if (!hook)
            versions_check_symbol(name);
        if (wrapper)
            dlerror(); /* a lookup that succeeds leaves no error behind */
        tracer_leave(saved);
    }
    return (struct route){wrapper ? NULL : original(ORIGINAL_dlsym), wrapper};
}

struct route route_dlopen(const char *file, int mode)
{
    adapters_before_dlopen();
    if (file && (mode & RTLD_DEEPBIND))
        deepbind_remember(file);
    return (struct route){original(ORIGINAL_dlopen), NULL};
}

EXPORT int dlclose(void *handle)
{
    deepbind_check();
    native_stack_before_unload();
    int status = ORIGINAL(dlclose)(handle);
    native_stack_after_unload();
    python_stack_look_again();
    return status;
}
