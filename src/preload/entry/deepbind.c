#include "preload/entry/deepbind.h"

#include "common/text.h"
#include "preload/process/tracer.h"
#include "preload/system/events.h"
#include "preload/system/exports.h"
#include "preload/system/loader.h"
#include "preload/system/loader_error.h"
#include "preload/system/originals.h"

#include <string.h>

/* Plugins are only ever added, so the list needs no lock. */
struct plugin {
    struct plugin *next;
    bool had_runtime; /* a shared runtime was loaded before it, and so is bound to the tracer */
    _Atomic bool is_settled;
    char name[];
};

static struct plugin *_Atomic plugins;

void deepbind_remember(const char *file)
{
    const char *name = base_name(file);
    for (const struct plugin *known = plugins; known; known = known->next)
        if (strcmp(known->name, name) == 0)
            return;
    int saved = errno;
    size_t size = strlen(name) + 1;
    struct plugin *plugin = calloc(1, sizeof *plugin + size);
    if (plugin) {
        memcpy(plugin->name, name, size);
        plugin->had_runtime = exports_find("cudaMalloc") != NULL;
        do
            plugin->next = plugins;
        while (!__sync_bool_compare_and_swap((struct plugin **)&plugins, plugin->next, plugin));
    }
    errno = saved;
}

struct search {
    const char *name;
    const void *inside; /* an address in the plugin */
    bool names_driver;
};

/* A static runtime holds the driver's name, and so does a list of dependencies. */
static int examine(struct dl_phdr_info *module, size_t size, void *argument)
{
    (void)size;
    struct search *search = argument;
    if (strcmp(base_name(module->dlpi_name), search->name) != 0)
        return 0;
    for (size_t i = 0; i < module->dlpi_phnum; i++) {
        const Elf64_Phdr *segment = &module->dlpi_phdr[i];
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_R))
            continue;
        search->inside = (const void *)(module->dlpi_addr + segment->p_vaddr);
        search->names_driver |= memmem(search->inside, segment->p_filesz, "libcuda.so", 10) != NULL;
    }
    return 1;
}

static void check(struct plugin *plugin)
{
    struct search search = {.name = plugin->name};
    if (!dl_iterate_phdr(examine, &search))
        return;
    plugin->is_settled = true;
    bool bypasses =
        search.names_driver || symbol_seen_from(search.inside, "cuInit", NULL, false) ||
        (!plugin->had_runtime && symbol_seen_from(search.inside, "cudaMalloc", NULL, false));
    if (bypasses && tracer_start_for_cuda())
        ledger_note(tracer.ledger, NOTE_UNTRACED, plugin->name);
}

void deepbind_check(void)
{
    int saved;
    if (!plugins || tracer.is_forked || !tracer_enter(&saved))
        return;
    void *error = loader_set_error_aside();
    if (exports_find("cuInit"))
        for (struct plugin *plugin = plugins; plugin; plugin = plugin->next)
            if (!plugin->is_settled)
                check(plugin);
    loader_restore_error(error);
    tracer_leave(saved);
}
ON_EVENT(PROCESS_EXITING, deepbind_check);
