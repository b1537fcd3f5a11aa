#include "cli/io/dumps.h"

#include "analysis/history/compare.h"
#include "cli/io/inputs.h"
#include "cli/os/files.h"
#include "common/text.h"
#include "common/units.h"
#include "recording/format.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

enum {
    LATEST_KEPT = 8
};

static const char *dump_prefix(struct arena *arena, const struct dump *dump)
{
    size_t stem = strlen(dump->beside);
    stem -= ends_with(dump->beside, REC_EXTENSION) ? strlen(REC_EXTENSION) : 0;
    return arena_printf(arena, "%.*s" DUMP_INFIX, (int)stem, dump->beside);
}

/* Numbers can be missing, where signals came faster than reports. */
struct kept_dumps {
    struct kept_dump {
        const char *path;
        uint64_t number;
    } * items;
    size_t count;
};

/* Oldest first. */
static struct kept_dumps dumps_before(struct arena *arena, const struct dump *dump)
{
    const char *prefix = dump_prefix(arena, dump), *name = base_name(prefix);
    struct option_list paths = folder_entries(arena, folder_of(arena, prefix));
    struct kept_dumps kept = {0};
    EACH (path, paths) {
        uint64_t number;
        if (starts_with(base_name(*path), name) &&
            parse_count(base_name(*path) + strlen(name), &number) && number < dump->number)
            *ARENA_PUSH(arena, kept) = (struct kept_dump){*path, number};
    }
    return kept;
}

const char *dump_save(struct arena *arena, const struct dump *dump, struct bytes bytes)
{
    struct kept_dumps kept = dumps_before(arena, dump);
    for (size_t i = 1; i + LATEST_KEPT <= kept.count; i++)
        unlink(kept.items[i].path);
    const char *path = arena_printf(arena, "%s%u", dump_prefix(arena, dump), dump->number);
    struct error error;
    return file_replace(path, bytes, true, &error) ? path : NULL;
}

void dump_compare(const struct dump *dump, const struct options *options, struct report *report)
{
    struct arena scratch = {0};
    struct kept_dumps kept = dumps_before(&scratch, dump);
    const struct kept_dump *last = kept.count ? &kept.items[kept.count - 1] : NULL;
    struct inputs inputs = {.arena = &scratch};
    struct error error;
    /* The comparison points into the earlier report, so the two share an arena. */
    struct report before = {.arena = report->arena};
    bool found = last && inputs_add_path(&inputs, last->path, &error) &&
                 inputs_analyse(&inputs, options, &before, &error);
    report->arena = before.arena;
    if (found)
        compare_reports(report, &before,
                        arena_printf(&report->arena, "dump %" PRIu64, last->number),
                        arena_printf(&report->arena, "dump %u", dump->number));
    arena_free(&scratch);
}
