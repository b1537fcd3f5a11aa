#include "analysis/policy/fingerprint.h"

#include "common/text.h"

#include <inttypes.h>
#include <string.h>

/* Returns what follows the bracket that closes the one at `open`, or null if none closes it. */
static const char *after_brackets(const char *open, char close)
{
    int depth = 0;
    for (const char *c = open; *c; c++) {
        depth += (*c == *open) - (*c == close);
        if (depth == 0)
            return c + 1;
    }
    return NULL;
}

/* If a part that depends on the build starts at `at`, this returns where the name goes on. Such
 * parts are template arguments, which compilers spell in several ways, lambdas' numbers and ABI
 * tags. */
static const char *after_unstable_part(const char *name, const char *at)
{
    if (*at == '<' && at > name && at[-1] != ':')
        return after_brackets(at, '>');
    if (*at == '[')
        return starts_with(at, "[abi:") ? after_brackets(at, ']') : NULL;
    return *at == '#' ? at + 1 + strspn(at + 1, "0123456789") : NULL;
}

const char *fingerprint_function(struct arena *arena, const struct frame *frame)
{
    const char *name = frame->function;
    if (frame->python)
        return name;
    char *stable = arena_alloc(arena, strlen(name) + 1, 1), *out = stable;
    for (const char *in = name; *in;) {
        const char *after = after_unstable_part(name, in);
        if (after)
            in = after;
        else
            *out++ = *in++;
    }
    return stable;
}

/* With no debug information the module stands for the file, less the version in libnet.so.2.1. */
static const char *stable_file(struct arena *arena, const struct frame *site)
{
    if (site->file)
        return base_name(site->file);
    char *module = arena_strdup(arena, site->module ? site->module : "?");
    char *version = strstr(module, ".so.");
    if (version)
        version[strlen(".so")] = '\0';
    return module;
}

const char *fingerprint_place(struct arena *arena, const struct finding *finding)
{
    const struct frame *site = finding->trace.site;
    if (!site)
        return "?";
    const char *file = stable_file(arena, site);
    return site->function ? arena_printf(arena, "%s %s", file, fingerprint_function(arena, site))
                          : file;
}

const char *fingerprint_of(struct arena *arena, const struct finding *finding)
{
    const char *parts =
        arena_printf(arena, "%s %s %s", kind_names[finding->kind],
                     resource_names[finding->resource], fingerprint_place(arena, finding));
    /* Baselines hold these, so a change to the parts or to the hash needs a new BASELINE_VERSION.
     */
    uint64_t hash = stable_hash(parts);
    hash = (hash ^ hash >> 24) & ((UINT64_C(1) << 4 * FINGERPRINT_DIGITS) - 1);
    return arena_printf(arena, "%0*" PRIx64, FINGERPRINT_DIGITS, hash);
}
