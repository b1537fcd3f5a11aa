/* Shows the adapters each module as it is loaded. The tracer cannot run after dlopen, which must
 * see its true caller. But a program looks up a symbol before it calls into what it has loaded. */
#include "preload/pools/adapter.h"

#include "common/text.h"
#include "preload/driver/side_table.h"
#include "preload/process/tracer.h"
#include "preload/system/dynamic_section.h"
#include "preload/system/events.h"
#include "preload/system/loader_error.h"
#include "preload/system/originals.h"

#include <string.h>

/* The linker gathers the adapters' addresses between these. */
extern const struct pool_adapter *const first_adapter[] __asm__("__start_cmt_pool_adapters");
extern const struct pool_adapter *const past_last_adapter[] __asm__("__stop_cmt_pool_adapters");

#define EACH_ADAPTER(adapter)                                                    \
    for (const struct pool_adapter *const *row = first_adapter, *adapter = *row; \
         row < past_last_adapter && (adapter = *row); row++)

static _Atomic bool is_vouched_for[POOL_COUNT];

static void note_vouched_pools(void)
{
    for (enum known_pool pool = 0; pool < POOL_COUNT; pool++)
        if (is_vouched_for[pool])
            ledger_note(tracer.ledger, NOTE_POOL_BOUND, pool_rows[pool].name);
}
ON_EVENT(TRACER_STARTED, note_vouched_pools);

void adapter_vouch_for(enum known_pool pool)
{
    is_vouched_for[pool] = true;
    if (tracer_ledger())
        ledger_note(tracer.ledger, NOTE_POOL_BOUND, pool_rows[pool].name);
}

static bool is_linked_with(const struct dl_phdr_info *module, enum known_pool pool)
{
    const Elf64_Phdr *segment = loader_segment(module, PT_DYNAMIC);
    const char *names = dynamic_table(module, DT_STRTAB);
    if (!segment || !names)
        return false;
    for (const Elf64_Dyn *entry = (const void *)(module->dlpi_addr + segment->p_vaddr);
         entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_NEEDED && pool_is_in_file(pool, names + entry->d_un.d_val))
            return true;
    return false;
}

static bool is_file_of(const struct pool_adapter *adapter, const struct dl_phdr_info *module)
{
    return adapter->on_file && pool_is_in_file(adapter->pool, module->dlpi_name);
}

static bool is_caller_of(const struct pool_adapter *adapter, const struct dl_phdr_info *module)
{
    return adapter->on_caller && is_linked_with(module, adapter->pool);
}

/* The modules that have been looked at, by their program headers. An entry of one that an adapter
 * wanted is final, since such a module is never unloaded. Another's address may be used again. */
struct seen_module {
    struct side_entry entry;
    bool is_final;
    unsigned long long unloads; /* how many the process had had */
};

SIDE_TABLE(seen_modules);

struct search {
    bool wants_callers;
    struct dl_phdr_info found;
    char path[PATH_MAX];
};

static int find_new_module(struct dl_phdr_info *module, size_t size, void *argument)
{
    (void)size;
    struct search *search = argument;
    bool is_file = false, is_caller = false;
    side_lock(&seen_modules);
    struct seen_module *seen = side_find(&seen_modules, (uintptr_t)module->dlpi_phdr);
    if (!seen || (!seen->is_final && seen->unloads != module->dlpi_subs)) {
        EACH_ADAPTER(adapter)
        {
            is_file |= is_file_of(adapter, module);
            is_caller |= is_caller_of(adapter, module);
        }
        if (!is_file && !is_caller &&
            (seen || (seen = side_add(&seen_modules, (uintptr_t)module->dlpi_phdr, sizeof *seen))))
            seen->unloads = module->dlpi_subs;
    }
    side_unlock(&seen_modules);
    if (!is_file && !(is_caller && search->wants_callers))
        return 0;
    search->found = *module;
    *stpncpy(search->path, module->dlpi_name, sizeof search->path - 1) = '\0';
    search->found.dlpi_name = search->path;
    return 1;
}

/* False if the module could not be marked as seen, which would make the search endless. */
static bool show_to_adapters(const struct dl_phdr_info *module)
{
    /* This waits until another thread has finished loading the module, and keeps it loaded. */
    bool is_loaded =
        !*module->dlpi_name || ORIGINAL(dlopen)(module->dlpi_name, RTLD_LAZY | RTLD_NOLOAD);
    side_lock(&seen_modules);
    struct seen_module *seen =
        side_find(&seen_modules, (uintptr_t)module->dlpi_phdr)
            ?: side_add(&seen_modules, (uintptr_t)module->dlpi_phdr, sizeof *seen);
    bool is_new = seen && !seen->is_final;
    if (seen)
        seen->is_final = true;
    side_unlock(&seen_modules);
    EACH_ADAPTER(adapter)
    {
        if (is_new && is_loaded && is_file_of(adapter, module))
            adapter->on_file(module);
        if (is_new && is_loaded && is_caller_of(adapter, module))
            adapter->on_caller(module);
    }
    return seen != NULL;
}

/* A pool's own file comes first, since its callers' adapter needs what was found there. */
static void show_new_modules(void)
{
    struct search *search = calloc(1, sizeof *search); /* too large for a small thread's stack */
    void *error = loader_set_error_aside();
    for (int round = 0; search && round < 2; round++) {
        search->wants_callers = round == 1;
        while (dl_iterate_phdr(find_new_module, search) && show_to_adapters(&search->found))
            continue;
    }
    loader_restore_error(error);
    free(search);
}

static __thread bool has_loaded_module;

void adapters_before_dlopen(void)
{
    has_loaded_module = true;
}

/* A process that never uses CUDA is left alone, unless it asks for TensorFlow's pool on the CPU. */
static bool wants_adapters(void)
{
    return tracer_ledger() || getenv("TF_CPU_ALLOCATOR_USE_BFC");
}

void adapters_before_dlsym(void *handle, const char *name)
{
    int saved;
    if (!has_loaded_module || handle == RTLD_DEFAULT || handle == RTLD_NEXT || !handle)
        return;
    if (wants_adapters() && tracer_enter(&saved)) {
        show_new_modules();
        tracer_leave(saved);
    }
    has_loaded_module = false;
    if (!starts_with(name, "PyInit_"))
        return;
    /* A real handle is the module's link map. dlinfo would say the same, but clears dlerror. */
    EACH_ADAPTER(adapter)
    if (adapter->on_import)
        adapter->on_import(((const struct link_map *)handle)->l_name, name);
}

void adapters_after_cuda_start(void)
{
    show_new_modules();
    EACH_ADAPTER(adapter)
    if (adapter->on_cuda_start)
        adapter->on_cuda_start();
}
