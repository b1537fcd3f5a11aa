#include "analysis/policy/call_paths.h"

#include "analysis/map.h"
#include "analysis/policy/fingerprint.h"
#include "common/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

typedef LIST(const struct frame *) frames;

/* With no debug information, the address of the call stands for its line. */
static uint64_t position(const struct frame *frame)
{
    return frame->line ? frame->line : frame->offset;
}

static bool same_function(const struct frame *a, const struct frame *b)
{
    return same_text(a->function, b->function) && same_text(a->file, b->file) &&
           (a->function || position(a) == position(b));
}

static bool has_function(frames list, const struct frame *frame)
{
    EACH (each, list)
        if (same_function(*each, frame))
            return true;
    return false;
}

/* Each function is listed once, so that the depth of a recursion makes no new path. */
static frames callers_of(struct arena *arena, const struct trace *trace)
{
    frames callers = {0};
    bool beyond_site = false;
    EACH (frame, trace->stack) {
        if (!trace->site || same_function(*frame, trace->site))
            beyond_site = true;
        else if (beyond_site && (*frame)->mine && !has_function(callers, *frame))
            *ARENA_PUSH(arena, callers) = *frame;
    }
    return callers;
}

/* The names form one word of a baseline, so what would end that word is replaced. */
static const char *names_of(struct arena *arena, frames callers)
{
    LIST(char) word = {0};
    EACH (caller, callers) {
        if (!(*caller)->function)
            continue;
        if (word.count)
            *ARENA_PUSH(arena, word) = ',';
        for (const char *c = fingerprint_function(arena, *caller); *c; c++)
            *ARENA_PUSH(arena, word) = (char)(strchr(" ,#", *c) || iscntrl((uint8_t)*c) ? '_' : *c);
    }
    *ARENA_PUSH(arena, word) = '\0';
    return *word.items ? word.items : NO_CALLERS;
}

/* Files of one name in two folders share their fingerprints, but not their lines. */
static const char *line_of(struct arena *arena, const struct finding *finding)
{
    const struct frame *site = finding->trace.site;
    return arena_printf(arena, "%s %s:%" PRIu64, finding->fingerprint,
                        site && site->file ? site->file : "", site ? position(site) : 0);
}

static struct baseline_entry entry_for(struct arena *arena, const struct finding *finding,
                                       const char *callers)
{
    const char *source = finding->trace.site ? finding->trace.site->source : NULL;
    char *description = arena_printf(arena, "%s%s%s", fingerprint_place(arena, finding),
                                     source ? SOURCE_MARK : "", source ? source : "");
    return (struct baseline_entry){.kind = finding->kind,
                                   .resource = finding->resource,
                                   .fingerprint = finding->fingerprint,
                                   .callers = callers,
                                   .description = squeeze(description)};
}

static void add_up(struct call_path *path)
{
    EACH (each, path->findings) {
        const struct finding *finding = *each;
        if (path->failing && !finding->failing)
            continue;
        path->seen.amount.count += finding->count;
        path->seen.amount.bytes += finding->bytes;
        if (!finding->growth)
            continue;
        enum rise rise = finding->growth->conclusive ? RISE_GROWS : RISE_REPEATS;
        path->seen.rise = MAX(path->seen.rise, rise);
        path->blocks_per_iteration += finding->growth->count;
    }
}

struct call_paths call_paths_of(struct arena *arena, struct report *report)
{
    struct call_paths paths = {0};
    struct map known = {0};
    EACH (finding, report->findings) {
        frames callers = callers_of(arena, &finding->trace);
        const char *names = names_of(arena, callers), *line = line_of(arena, finding);
        uint64_t lines = 0;
        EACH (caller, callers)
            lines = lines * 1000003 + position(*caller);
        const char *key = arena_printf(&known.arena, "%s %s %" PRIu64, line, names, lines);
        bool is_new;
        struct call_path **path = map_at(&known, key, strlen(key), sizeof *path, &is_new);
        if (is_new) {
            *ARENA_PUSH(arena, paths) = *path = ARENA_NEW(arena, struct call_path);
            **path = (struct call_path){.seen = entry_for(arena, finding, names), .line = line};
        }
        *ARENA_PUSH(arena, (*path)->findings) = finding;
        (*path)->failing |= finding->failing && finding->kind != KIND_PEAK;
    }
    map_free(&known);
    EACH (path, paths)
        add_up(*path);
    return paths;
}
