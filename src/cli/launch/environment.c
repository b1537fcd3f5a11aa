#include "cli/launch/environment.h"

#include "cli/os/files.h"
#include "cli/os/installation.h"
#include "common/text.h"
#include "common/util.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

struct environment environment_inherit(struct arena *arena)
{
    struct environment environment = {arena, {0}};
    for (char **entry = environ; *entry; entry++)
        if (!starts_with(*entry, OPTION_PREFIX))
            *ARENA_PUSH(arena, environment.entries) = *entry;
    return environment;
}

const char *environment_value_in(const char *entry, const char *name)
{
    return starts_with(entry, name) && entry[strlen(name)] == '=' ? entry + strlen(name) + 1 : NULL;
}

void environment_set(struct environment *environment, const char *name, const char *value)
{
    size_t kept = 0;
    EACH (entry, environment->entries)
        if (!environment_value_in(*entry, name))
            environment->entries.items[kept++] = *entry;
    environment->entries.count = kept;
    if (value)
        *ARENA_PUSH(environment->arena, environment->entries) =
            arena_printf(environment->arena, "%s=%s", name, value);
}

char **environment_block(const struct environment *environment)
{
    char **block =
        (char **)arena_alloc(environment->arena, environment->entries.count + 1, sizeof *block);
    EACH (entry, environment->entries)
        block[entry - environment->entries.items] = *entry;
    return block;
}

const char *environment_get(const struct environment *environment, const char *name)
{
    EACH (entry, environment->entries)
        if (environment_value_in(*entry, name))
            return environment_value_in(*entry, name);
    return "";
}

void environment_prepend(struct environment *environment, const char *name, const char *item)
{
    const char *rest = environment_get(environment, name);
    environment_set(environment, name,
                    arena_printf(environment->arena, "%s%s%s", item, *rest ? ":" : "", rest));
}

bool environment_add_tracer(struct environment *environment, struct error *error)
{
    const char *library = tree_library(environment->arena, error);
    if (!library)
        return false;
    /* A second copy of the tracer, from another installation, would record everything twice. */
    char *rest = arena_strdup(environment->arena, environment_get(environment, "LD_PRELOAD"));
    for (const char *item; (item = strsep(&rest, " :"));)
        if (*item && !starts_with(base_name(item), base_name(TREE_LIBRARY)))
            library = arena_printf(environment->arena, "%s:%s", library, item);
    environment_set(environment, "LD_PRELOAD", library);
    /* AddressSanitizer wants to be first, lest malloc be replaced, which the tracer leaves alone.
     */
    environment_prepend(environment, "ASAN_OPTIONS", "verify_asan_link_order=0");
    return true;
}

static bool children_need(enum option_id id)
{
    switch (id) {
    case OPT_report_every:
    case OPT_jobs:
    case OPT_time_limit:
        return false;
    case OPT_color:
    case OPT_verbose:
    case OPT_quiet:
    case OPT_gpu_memory:
    case OPT_warmup:
    case OPT_fail_on:
    case OPT_suppressions:
        return true;
    default:
        return option_rows[id].group == GROUP_TRACER || option_rows[id].group == GROUP_BLAME;
    }
}

/* Children may change folders. What names nothing here may be a part of a path, and stays. */
static const char *anchored(struct arena *arena, const char *path)
{
    return access(path, F_OK) == 0 ? absolute_path(arena, path) : path;
}

static const char *list_text(struct arena *arena, const struct option_list *list, bool paths)
{
    const char *text = "";
    EACH (item, *list)
        text = arena_printf(arena, "%s%s\n", text, paths ? anchored(arena, *item) : *item);
    return text;
}

const char *injection_as_text(struct arena *arena, const struct injection_option *injection)
{
    if (injection->stack)
        return arena_printf(arena, "%" PRIu64 "@%012" PRIx64, injection->nth, injection->stack);
    return injection->each ? "each" : arena_printf(arena, "%" PRIu64, injection->nth);
}

const char *option_as_text(struct arena *arena, const struct options *options, enum option_id id)
{
    const struct option_row *row = &option_rows[id];
    const void *field = (const char *)options + row->offset;
    switch (row->type) {
    case OPTION_FLAG:
        return *(const bool *)field ? "1" : "0";
    case OPTION_SIGNAL:
        return arena_printf(arena, "%d", *(const int *)field);
    case OPTION_INJECTION:
        return injection_as_text(arena, field);
    case OPTION_TEXT:
        return id == OPT_sysroot ? anchored(arena, options->sysroot) : *(char *const *)field;
    case OPTION_PATHS:
    case OPTION_PATTERNS:
        return list_text(arena, field, row->type == OPTION_PATHS);
    case OPTION_DURATION:
        return arena_printf(arena, "%" PRIu64 "ms", *(const uint64_t *)field / 1000000);
    default:
        return arena_printf(arena, "%" PRIu64, *(const uint64_t *)field);
    }
}

void environment_add_options(struct environment *environment, const struct options *options)
{
    for (enum option_id id = 0; id < OPTION_ROWS; id++)
        if (options->source[id] != FROM_DEFAULT && children_need(id)) {
            char name[OPTION_VARIABLE_SIZE];
            option_variable(id, name);
            environment_set(environment, name, option_as_text(environment->arena, options, id));
        }
}
