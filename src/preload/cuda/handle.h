/* Hooks for calls that only make or destroy something, each written as one row. */
#ifndef CMT_HANDLE_H
#define CMT_HANDLE_H

#include "preload/intercept/booking.h"
#include "preload/intercept/quarantine.h"

/* CUipcMemHandle and CUipcEventHandle, which are passed by value. */
struct ipc_handle {
    char bytes[64];
};

enum lifetime {
    WITH_CONTEXT,
    BEYOND_CONTEXT,
};

/* Books what a call that has returned stored in *handle. Returns the status. */
CUresult handle_made(const struct call *call, enum resource resource, enum lifetime lifetime,
                     CUresult status, void *const *handle);
/* Forwards a call whose only argument is what it destroys. */
CUresult handle_destroy(const struct call *call, enum resource resource, void *handle);
/* Its second half, for a hook that has more to do before the driver's call. */
CUresult handle_destroyed(struct release *release, CUresult status);

/* The parameter that receives the handle must be named `made`. */
#define HOOK_MAKES(symbol, resource, lifetime, parameters, arguments)          \
    static CUresult on_##symbol(const struct call *call, UNWRAP parameters)    \
    {                                                                          \
        return handle_made(call, RESOURCE_##resource, lifetime,                \
                           WITH_ROOM(REAL(call, parameters) arguments), made); \
    }                                                                          \
    HOOK(symbol, 0, on_##symbol, parameters, arguments)

#define HOOK_DESTROYS(symbol, resource)                                \
    static CUresult on_##symbol(const struct call *call, void *handle) \
    {                                                                  \
        return handle_destroy(call, RESOURCE_##resource, handle);      \
    }                                                                  \
    HOOK(symbol, 0, on_##symbol, (void *handle), (handle))

#endif
