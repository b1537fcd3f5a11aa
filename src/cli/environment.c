#include "cli/environment.h"

#include "cli/files.h"
#include "cli/program.h"
#include "cli/tree.h"
#include "common/text.h"
#include "common/util.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

enum {
    MOST_WORDS_SEARCHED = 64
};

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

static const char *environment_get(const struct environment *environment, const char *name)
{
    EACH (entry, environment->entries)
        if (environment_value_in(*entry, name))
            return environment_value_in(*entry, name);
    return "";
}

static void prepend(struct environment *environment, const char *name, const char *item)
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
    prepend(environment, "ASAN_OPTIONS", "verify_asan_link_order=0");
    return true;
}

static bool children_need(enum option_id id)
{
    switch (id) {
    case OPT_report_every:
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

static const char *option_text(struct arena *arena, const struct options *options,
                               enum option_id id)
{
    const struct option_row *row = &option_rows[id];
    const void *field = (const char *)options + row->offset;
    switch (row->type) {
    case OPTION_FLAG:
        return *(const bool *)field ? "1" : "0";
    case OPTION_SIGNAL:
        return arena_printf(arena, "%d", *(const int *)field);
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
            environment_set(environment, name, option_text(environment->arena, options, id));
        }
}

/* DT_RPATH comes before LD_LIBRARY_PATH, but a library that is loaded already comes before both.
 * Only what the program would load anyway is preloaded, so that others see no CUDA appear. */
static void beat_rpath(struct environment *environment, const char *simulator, const char *word)
{
    struct arena *arena = environment->arena;
    struct program program;
    if (!program_inspect(arena, word, &program) || !program.has_rpath)
        return;
    struct loaded_libraries libraries =
        program_libraries(arena, &program, environment_block(environment));
    EACH (library, libraries) {
        const char *ours = arena_printf(arena, "%s/%s", simulator, library->name);
        if (library->path && strcmp(library->path, ours) != 0 && access(ours, R_OK) == 0)
            prepend(environment, "LD_PRELOAD", ours);
    }
}

bool environment_add_simulator(struct environment *environment, const struct options *options,
                               char **words, struct error *error)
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
    prepend(environment, "LD_LIBRARY_PATH", simulator);
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        if (options->source[settings[i].id] != FROM_DEFAULT)
            environment_set(environment, settings[i].name,
                            option_text(environment->arena, options, settings[i].id));
    for (size_t i = 0; i < MOST_WORDS_SEARCHED && words[i]; i++)
        beat_rpath(environment, simulator, words[i]);
    return true;
}
