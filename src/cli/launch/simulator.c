#include "cli/launch/simulator.h"

#include "cli/os/installation.h"
#include "common/util.h"

#include <string.h>

bool environment_add_simulator(struct environment *environment, const struct options *options,
                               struct error *error)
{
    static const struct {
        enum option_id id;
        const char *name;
    } settings[] = {{OPT_sim_devices, "CUDASIM_DEVICES"},
                    {OPT_sim_memory, "CUDASIM_MEMORY"},
                    {OPT_sim_fault_kernel, "CUDASIM_FAULT_KERNEL"}};
    const char *simulator = tree_path(environment->arena, TREE_SIMULATOR, error);
    if (!simulator)
        return false;
    environment_prepend(environment, "LD_LIBRARY_PATH", simulator);
    /* Under another `--simulate` it is there already, and the loader takes only a few. */
    const char *loader = arena_printf(environment->arena, "%s/libcudasim_loader.so.1", simulator);
    if (!strstr(environment_get(environment, "LD_AUDIT"), loader))
        environment_prepend(environment, "LD_AUDIT", loader);
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        if (options->source[settings[i].id] != FROM_DEFAULT)
            environment_set(environment, settings[i].name,
                            option_as_text(environment->arena, options, settings[i].id));
    return true;
}
