#include "preload/late_join/driver_hooks.h"

#include "common/text.h"
#include "preload/driver/driver.h"
#include "preload/intercept/hook.h"
#include "preload/late_join/dispatch_slot.h"
#include "preload/late_join/earlier.h"
#include "preload/late_join/gate.h"
#include "preload/late_join/patches.h"
#include "preload/stack/module.h"
#include "preload/system/loader.h"
#include "preload/system/originals.h"

#define REMEDY "; start the job with 'cumemtrace run'"

static struct dl_phdr_info driver;
static const char *unhooked; /* This is the first function that could not be hooked. */
static void (*after_start)(void);
static CUresult (*free_hook)(CUdeviceptr);

static CUresult on_init(unsigned flags)
{
    CUresult (*init)(unsigned) = hook_named("cuInit")->found;
    CUresult status = init(flags);
    int saved;
    if (status == CUDA_SUCCESS && tracer_enter(&saved)) {
        after_start();
        tracer_leave(saved);
    }
    return status;
}

static CUresult on_free(CUdeviceptr address)
{
    earlier_note_driver_free(address);
    return free_hook(address);
}

static void *wrapper_for(const struct hook *hook)
{
    if (same_text(hook->symbol, "cuInit"))
        return (void *)on_init;
    if (!same_text(hook->symbol, "cuMemFree_v2"))
        return hook->dynamic;
    free_hook = hook->dynamic;
    return (void *)on_free;
}

static bool is_in_driver(const void *address)
{
    struct dl_phdr_info module;
    return loader_find((uintptr_t)address, &module) && module.dlpi_phdr == driver.dlpi_phdr;
}

/* cuGetProcAddress needs no hook, since what it hands out goes through the slots too. */
static void install(const struct hook *row)
{
    struct hook *hook = hook_named(row->symbol);
    void *function = driver_symbol(hook->symbol);
    if (!function || unhooked || starts_with(hook->symbol, "cuGetProcAddress"))
        return;
    void **slot = dispatch_slot_of(function);
    bool is_sound = slot && (uintptr_t)slot % sizeof *slot == 0 && is_in_driver(slot);
    /* The slot may lead to another tool, which then forwards to a patch that could not be undone.
     */
    if (is_sound && (!hook->found || is_in_driver(*slot)))
        hook->found = *slot;
    if (!is_sound || !patch_through_gate(&driver, slot, hook->found, wrapper_for(hook)))
        unhooked = hook->symbol;
}

/* It takes the function as a runtime does. Should the call reach the driver, it is refused. */
static void make_test_call(void)
{
    enum {
        CUDA_11_3 = 11030
    };
    CUresult (*allocate)(void *, size_t) = driver_symbol("cuMemAlloc_v2");
    DRIVER(cuGetProcAddress, (const char *, void *, int, uint64_t), "cuMemAlloc", &allocate,
           CUDA_11_3, 0);
    if (allocate)
        allocate(NULL, 0);
}

bool driver_hooks_install(void (*on_start)(void), struct error *error)
{
#ifndef __x86_64__
    return fail(error, "a running process can only be joined on x86-64" REMEDY);
#endif
    if (!ORIGINAL(dlopen)("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL))
        return fail(error, "it cannot load the CUDA driver: %s", dlerror());
    loader_start();
    if (!loader_find((uintptr_t)driver_symbol("cuInit"), &driver))
        return fail(error, "its libcuda.so.1 is no CUDA driver");
    driver_resolve_all();
    module_hide(&driver);
    after_start = on_start;
    unhooked = NULL;
    hook_for_each(install);
    if (unhooked)
        return fail(error, "%s in %s is not built like the drivers that cumemtrace knows" REMEDY,
                    unhooked, driver.dlpi_name);
    return patches_catch(make_test_call) ||
           fail(error, "a test call to %s did not pass the tracer's hook" REMEDY, driver.dlpi_name);
}

/* The simulator repeats what happened before tracing began, when the gate is still closed. */
static void note_simulation(const char *unsupported_call)
{
    if (!gate_enter())
        return;
    int saved = errno;
    if (tracer_ledger())
        ledger_note(tracer.ledger, unsupported_call ? NOTE_UNSUPPORTED : NOTE_KERNEL_SKIPPED,
                    unsupported_call);
    errno = saved;
    gate_leave();
}

void driver_hooks_watch_simulator(void)
{
    void (*observe)(void (*)(const char *)) = driver_symbol("cudasim_observe");
    if (observe &&
        !(__atomic_fetch_or(&tracer.writer.header->flags, REC_SIMULATED, __ATOMIC_RELAXED) &
          REC_SIMULATED))
        observe(note_simulation);
}
