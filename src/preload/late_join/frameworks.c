#include "preload/late_join/frameworks.h"

#include "common/text.h"
#include "preload/late_join/earlier.h"
#include "preload/late_join/gate.h"
#include "preload/late_join/patches.h"
#include "preload/pools/adapter.h"
#include "preload/pools/cupy/hook.h"
#include "preload/pools/torch.h"
#include "preload/process/tracer.h"
#include "preload/system/dynamic_section.h"
#include "preload/system/exports.h"
#include "preload/system/originals.h"

#include <stdio.h>
#include <string.h>

extern const char dlsym_watcher[];

static void *_Atomic next_dlsym;
static _Atomic bool uses_all_adapters;

struct search {
    const char *name; /* This is a part of the module's path. */
    char path[PATH_MAX];
    struct dl_phdr_info module;
};

static int match_name(struct dl_phdr_info *module, size_t size, void *argument)
{
    (void)size;
    struct search *search = argument;
    if (!strstr(module->dlpi_name, search->name))
        return 0;
    search->module = *module;
    snprintf(search->path, sizeof search->path, "%s", module->dlpi_name);
    return 1;
}

/* This waits until another thread has finished loading the module, and keeps it loaded. */
static bool pin(const char *path)
{
    return !*path || ORIGINAL(dlopen)(path, RTLD_LAZY | RTLD_NOLOAD);
}

static bool find_module(const char *name, struct dl_phdr_info *module)
{
    struct search search = {.name = name};
    bool is_found = dl_iterate_phdr(match_name, &search) && pin(search.path) &&
                    dl_iterate_phdr(match_name, &search);
    *module = search.module;
    return is_found;
}

/* PyTorch. */

static __typeof__(report_usage) *_Atomic original_report_usage;

/* This is called twice for each tensor, so it passes the gate itself, with no thunk. */
EVERY_CALL static void on_torch_usage(void *block, int64_t change, size_t allocated,
                                      size_t reserved, struct device device)
{
    bool has_lane;
    if (device.type == DEVICE_CUDA && ((has_lane = gate_enter_lane()) || gate_enter())) {
        torch_book_usage(block, change, allocated, device.index, earlier_on_pool_free);
        has_lane ? gate_leave_lane() : gate_leave();
    }
    original_report_usage(block, change, allocated, reserved, device);
}

/* A slot that the loader has yet to fill would be filled at its first use, so the original is taken
 * from the module that defines it. */
static void hook_torch(void)
{
    static const struct {
        const char *caller, *symbol;
        void *hook;
        bool needs_thunk;
    } imports[] = {
        {"/libc10_cuda.so", REPORT_USAGE, on_torch_usage, false},
        {"/libc10_cuda.so", REPORT_OUT_OF_MEMORY, report_out_of_memory, true},
        {"/libtorch_cpu.so", COMPUTE_DEPENDENCIES, compute_dependencies, true},
        {"/libtorch_cuda.so", BLAS_HANDLE, blas_handle, false},
        {"/libtorch_cuda.so", BLAS_LT_WORKSPACE, blas_lt_workspace, false},
    };
    for (size_t i = 0; i < COUNT_OF(imports); i++) {
        struct dl_phdr_info module;
        void **slot = find_module(imports[i].caller, &module)
                          ? dynamic_slot(&module, imports[i].symbol)
                          : NULL;
        void *original = slot ? exports_find(imports[i].symbol) : NULL;
        if (original && imports[i].hook == (void *)on_torch_usage)
            original_report_usage = original;
        if (original && imports[i].needs_thunk)
            patch_through_gate(&module, slot, original, imports[i].hook);
        else if (original)
            patch_directly(&module, slot, original, imports[i].hook);
    }
}

/* CuPy. */

static void on_cupy_alloc(struct pool_ref *pool, uint64_t address, uint64_t size, int device)
{
    if (!gate_enter())
        return;
    pool_on_alloc(pool, address, size, device);
    gate_leave();
}

static bool on_cupy_free(struct pool_ref *pool, uint64_t address)
{
    if (!gate_enter())
        return false;
    bool was_seen = earlier_on_pool_free(pool, address);
    gate_leave();
    return was_seen;
}

static void on_cupy_failure(struct pool_ref *pool, uint64_t size, int device)
{
    if (!gate_enter())
        return;
    pool_on_failure(pool, size, device);
    gate_leave();
}

static void swap_in_data(const struct dl_phdr_info *module, const Elf64_Phdr *segment,
                         struct cupy_function function)
{
    uintptr_t start = module->dlpi_addr + segment->p_vaddr;
    for (void **word = (void **)roundup(start, sizeof(void *));
         (uintptr_t)(word + 1) <= start + segment->p_memsz; word++)
        if (*word == function.original || *word == function.replacement)
            patch_directly(module, word, function.original, function.replacement);
}

/* cupy.cuda.memory has copied the two functions from their capsules into its own variables. */
void frameworks_hook_cupy(void)
{
    static const struct cupy_listener listener = {on_cupy_alloc, on_cupy_free, on_cupy_failure};
    struct cupy_function functions[2];
    struct dl_phdr_info module;
    if (!find_module("cupy/cuda/memory.", &module) || !cupy_bind(&listener, functions))
        return;
    for (const Elf64_Phdr *segment = module.dlpi_phdr;
         segment < module.dlpi_phdr + module.dlpi_phnum; segment++)
        for (size_t i = 0; i < COUNT_OF(functions); i++)
            if (segment->p_type == PT_LOAD && segment->p_flags & PF_W)
                swap_in_data(&module, segment, functions[i]);
}

/* Later imports. */

static void before_import(void *handle, const char *function)
{
    if (same_text(function, "PyInit__C"))
        hook_torch();
    if (same_text(function, pool_rows[POOL_CUPY].symbol))
        frameworks_hook_cupy();
    if (uses_all_adapters) {
        adapters_before_dlopen();
        adapters_before_dlsym(handle, function);
    }
}

/* Python looks up an extension's init function just before it runs it, and has the GIL. This is
 * called by dlsym_watcher, and gives the function to go on with. */
void *frameworks_before_dlsym(void *handle, const char *name)
{
    int saved = errno;
    if (starts_with(name, "PyInit_") && gate_enter()) {
        before_import(handle, name);
        gate_leave();
    }
    errno = saved;
    return next_dlsym;
}

void frameworks_hook(void)
{
    hook_torch();
    struct dl_phdr_info interpreter;
    void *inside = exports_find("Py_IsInitialized");
    void **slot =
        inside && loader_find((uintptr_t)inside, &interpreter) && pin(interpreter.dlpi_name)
            ? dynamic_slot(&interpreter, "dlsym")
            : NULL;
    next_dlsym = exports_find("dlsym");
    if (slot && next_dlsym != NULL)
        patch_directly(&interpreter, slot, next_dlsym, (void *)dlsym_watcher);
}

void frameworks_use_all_adapters(void)
{
    uses_all_adapters = true;
}

static int match_pool(struct dl_phdr_info *module, size_t size, void *pool)
{
    (void)size;
    return pool_is_in_file(*(const enum known_pool *)pool, module->dlpi_name);
}

/* Only PyTorch's and CuPy's pools are joined late. Any other that can hide a block is named. */
void frameworks_note_unseen(void)
{
    for (enum known_pool pool = 0; pool < POOL_COUNT; pool++) {
        if (pool == POOL_TORCH || pool == POOL_CUPY || pool_rows[pool].blindness == BLIND_NEVER)
            continue;
        char sentence[256];
        snprintf(sentence, sizeof sentence,
                 "the pool %s was loaded before tracing began, so its blocks are not seen; to see "
                 "them, start the job with 'cumemtrace run'",
                 pool_rows[pool].name);
        if (dl_iterate_phdr(match_pool, &pool))
            ledger_note(tracer.ledger, NOTE_UNSEEN, sentence);
    }
}
