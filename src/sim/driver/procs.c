/* cuGetProcAddress, and the real driver's other functions, which answer "not supported". */
#include "sim/dispatch.h"
#include "sim/driver/driver.h"

#include <string.h>

#define CALL(name, suffix, since, ...) ONE(name##suffix)
#define PTSZ(name, suffix, since, ...) ONE(name##suffix) ONE(name##suffix##_ptsz)
#define PTDS(name, suffix, since, ...) ONE(name##suffix) ONE(name##suffix##_ptds)

/* Only the addresses of the implemented calls are taken here, so their parameters do not matter. */
#define ONE(symbol) SIM_EXPORT cu_status symbol(void);
#include "sim/driver/calls.def"
#undef ONE

#define ONE(symbol)                               \
    static cu_status real_##symbol(void)          \
    {                                             \
        return observer_unsupported_now(#symbol); \
    }                                             \
    DISPATCH(symbol, int)
#include "sim/driver/unsupported.def"
#undef CALL
#undef PTSZ
#undef PTDS

static const struct proc {
    const char *name;
    int since;
    cu_status (*legacy)(void);
    cu_status (*per_thread)(void);
} procs[] = {
#define CALL(name, suffix, since, ...) {#name, since, name##suffix, name##suffix},
#define PTSZ(name, suffix, since, ...) {#name, since, name##suffix, name##suffix##_ptsz},
#define PTDS(name, suffix, since, ...) {#name, since, name##suffix, name##suffix##_ptds},
#include "sim/driver/calls.def"
#include "sim/driver/unsupported.def"
};

enum {
    PROC_FOUND,
    PROC_UNKNOWN,
    PROC_TOO_NEW
};

cu_status proc_find(const char *name, void **function, int version, uint64_t flags, int *result)
{
    if (!name || !function || version > SIM_DRIVER_VERSION)
        return CU_INVALID_VALUE;
    const struct proc *best = NULL;
    bool known = false;
    for (const struct proc *proc = procs; proc < procs + SIM_COUNT(procs); proc++) {
        if (strcmp(proc->name, name) != 0)
            continue;
        known = true;
        if (proc->since <= version && (!best || proc->since > best->since))
            best = proc;
    }
    *function = NULL;
    if (best)
        *function = (void *)(flags & PROC_PER_THREAD ? best->per_thread : best->legacy);
    if (result)
        *result = best ? PROC_FOUND : known ? PROC_TOO_NEW : PROC_UNKNOWN;
    return CU_OK;
}

cu_status proc_find_v1(const char *name, void **function, int version, uint64_t flags)
{
    cu_status status = proc_find(name, function, version, flags, NULL);
    return status == CU_OK && !*function ? CU_NOT_FOUND : status;
}
