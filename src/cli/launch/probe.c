#include "cli/launch/probe.h"

#include "cli/command.h"
#include "cli/launch/child.h"
#include "cli/launch/environment.h"

#include <dlfcn.h>
#include <string.h>

int probe_main(struct invocation *invocation)
{
    (void)invocation;
    return dlsym(RTLD_DEFAULT, "cumemtrace_mark") ? 0 : STATUS_CANNOT_JUDGE;
}

const char *probe_library(struct arena *arena)
{
    struct environment environment = environment_inherit(arena);
    struct error error;
    if (!environment_add_tracer(&environment, &error))
        return arena_strdup(arena, error.message);
    struct bytes output;
    char *words[] = {"/proc/self/exe", "probe", NULL};
    int status = helper_run(arena, words, environment_block(&environment), &output);
    if (status == 0)
        return NULL;
    int length = (int)strcspn(output.data, "\n");
    return length ? arena_printf(arena, "the library failed to load: %.*s", length, output.data)
                  : arena_printf(arena, "the library failed to load (status %d)", status);
}
