#include "analysis/policy/checkout.h"

#include "common/text.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

size_t shared_folders(const char *a, const char *b)
{
    size_t shared = 0;
    for (size_t i = 0; a[i] && a[i] == b[i]; i++)
        if (a[i] == '/')
            shared = i + 1;
    return shared;
}

/* Only the outermost frame counts, since inner ones may lie in a dependency's own checkout. */
static void narrow_to(struct arena *arena, char **folder, const struct trace *trace)
{
    for (size_t i = trace->stack.count; i-- > 0;) {
        const struct frame *frame = trace->stack.items[i];
        if (!frame->mine || !frame->file || *frame->file != '/')
            continue;
        if (!*folder)
            *folder = arena_strdup(arena, frame->file);
        (*folder)[shared_folders(*folder, frame->file)] = '\0';
        return;
    }
}

static const char *repository_around(struct arena *arena, const char *folder)
{
    for (size_t length = strlen(folder); length > 1; length--)
        if (folder[length - 1] == '/' &&
            access(arena_printf(arena, "%.*s.git", (int)length, folder), F_OK) == 0)
            return arena_printf(arena, "%.*s", (int)length, folder);
    return NULL;
}

static const char *as_folder(struct arena *arena, const char *path)
{
    char resolved[PATH_MAX];
    return arena_printf(arena, "%s/", *path != '/' && realpath(path, resolved) ? resolved : path);
}

struct checkout checkout_of(struct arena *arena, const struct report *report,
                            const char *source_root)
{
    char *common = NULL;
    EACH (finding, report->findings)
        narrow_to(arena, &common, &finding->trace);
    EACH (usage, report->usage)
        narrow_to(arena, &common, &usage->trace);
    const char *here = as_folder(arena, ".");
    const char *deepest = common && strlen(common) > 1 ? common : here;
    const char *given = source_root ? as_folder(arena, source_root) : NULL;
    const char *marked = given && shared_folders(given, deepest) + 1 >= strlen(given)
                             ? given
                             : repository_around(arena, deepest);
    if (marked)
        return (struct checkout){marked, marked};
    return (struct checkout){starts_with(deepest, here) ? here : deepest, deepest};
}
