#include "preload/pools/pjrt.h"

#include "ledger/history_log.h"
#include "preload/system/dynamic_section.h"
#include "preload/system/exports.h"

#include <stdatomic.h>

typedef void *api_function(void *arguments);

/* How PJRT_Api begins. Within a major version, the interface only ever appends functions. */
struct api {
    size_t size;
    void *extensions;
    size_t version_size;
    void *version_extensions;
    int major, minor;
    api_function *earlier[55];
    api_function *execute; /* PJRT_LoadedExecutable_Execute */
};

static struct dl_phdr_info plugin;
static struct api *(*_Atomic get_api)(void);
static api_function *execute;

static void *on_execute(void *arguments)
{
    static _Atomic uint32_t calls;
    ledger_framework_call(atomic_fetch_add_explicit(&calls, 1, memory_order_relaxed) + 1);
    void *error = execute(arguments);
    ledger_framework_call(0);
    return error;
}

void pjrt_notice_plugin(const struct dl_phdr_info *module)
{
    plugin = *module;
    plugin.dlpi_name = "";
    get_api = exports_find_in(module, "GetPjrtApi");
}

void pjrt_watch_calls(void)
{
    struct api *(*get)(void) = atomic_exchange(&get_api, NULL);
    struct api *api = get ? get() : NULL;
    if (!api || api->size < sizeof *api || api->major != 0 || execute || !api->execute)
        return;
    execute = api->execute;
    dynamic_store(&plugin, (void **)&api->execute, (void *)on_execute);
}
