/* The hooks of cuInit, where tracing starts, and cuGetProcAddress. */
#include "preload/device_use/nvml.h"
#include "preload/driver/driver.h"
#include "preload/entry/versions.h"
#include "preload/intercept/hook.h"
#include "preload/intercept/quarantine.h"
#include "preload/late_frees/exit_hook.h"
#include "preload/pools/adapter.h"

enum {
    OLDEST_CUDA = 2000
};

static void note_simulation(const char *unsupported_call)
{
    int saved = errno;
    struct ledger *ledger = tracer_ledger();
    if (ledger)
        ledger_note(ledger, unsupported_call ? NOTE_UNSUPPORTED : NOTE_KERNEL_SKIPPED,
                    unsupported_call);
    errno = saved;
}

static void watch_simulator(void)
{
    void (*observe)(void (*)(const char *)) = driver_symbol("cudasim_observe");
    pool_clear_block = driver_symbol("cudasim_clear");
    if (observe &&
        !(__atomic_fetch_or(&tracer.writer.header->flags, REC_SIMULATED, __ATOMIC_RELAXED) &
          REC_SIMULATED))
        observe(note_simulation);
}

/* All that needs the loader's lock is done here, where CUDA has just needed it too. Later hooks may
 * run under a lock of CUDA's, for which a constructor waits while it holds the loader's. */
static void load_what_hooks_need(void)
{
    driver_resolve_all();
    hook_resolve_all();
    if (!tracer.options->no_balance)
        nvml_load();
}

static CUresult on_init(const struct call *call, unsigned flags)
{
    CUresult status = REAL(call, (unsigned))(flags);
    int saved = errno;
    if (status == CUDA_SUCCESS && tracer_start_for_cuda()) {
        load_what_hooks_need();
        watch_simulator();
        versions_check_imports();
        quarantine_check_imports();
        adapters_after_cuda_start();
        /* Behind a loader, as on WSL 2, the exported function is not the driver's own code. */
        exit_hook_install(versions_ask_driver("cuInit", OLDEST_CUDA, 0) ?: driver_symbol("cuInit"));
    }
    errno = saved;
    return status;
}

/* Another tool may stand between the tracer and the driver, and hand out wrappers of its own. So
 * the driver is asked what function is meant, and the tool's answer is the one forwarded to. */
static CUresult wrap_result(CUresult status, const char *name, void **function, int version,
                            uint64_t flags)
{
    if (status != CUDA_SUCCESS || !*function)
        return status;
    int saved = errno;
    struct hook *hook = versions_identify(name, version, flags);
    if (hook && *function != hook->dynamic && *function != hook->linked) {
        hook->found = *function;
        *function = hook->dynamic;
    }
    errno = saved;
    return status;
}

static CUresult on_lookup(const struct call *call, const char *name, void **function, int version,
                          uint64_t flags)
{
    CUresult status =
        REAL(call, (const char *, void **, int, uint64_t))(name, function, version, flags);
    return wrap_result(status, name, function, version, flags);
}

static CUresult on_lookup_v2(const struct call *call, const char *name, void **function,
                             int version, uint64_t flags, int *result)
{
    CUresult status = REAL(call, (const char *, void **, int, uint64_t, int *))(
        name, function, version, flags, result);
    return wrap_result(status, name, function, version, flags);
}

/* clang-format off */
HOOK(cuInit, 0, on_init, (unsigned flags), (flags))
HOOK(cuGetProcAddress, 0, on_lookup, (const char *name, void **function, int version, uint64_t flags),
     (name, function, version, flags))
HOOK(cuGetProcAddress_v2, 0, on_lookup_v2,
     (const char *name, void **function, int version, uint64_t flags, int *result),
     (name, function, version, flags, result))
