#include "analysis/policy/baseline.h"

#include "analysis/map.h"
#include "analysis/policy/pairing.h"
#include "analysis/sorted.h"

#include <inttypes.h>
#include <string.h>

struct judge {
    struct report *report;
    const struct baseline *baseline;
    bool sizes;
    struct map functions, lines; /* These are the sets of the entries' fingerprints and texts. */
    struct limits *spent;        /* This is, for each entry, the sum of the paths that it has. */
};

static const char *note_if_larger(struct arena *arena, struct limits now, struct limits allowed)
{
    /* Handles and wild frees have no size. */
    if (now.bytes ? now.bytes <= allowed.bytes : now.count <= allowed.count)
        return NULL;
    if (now.bytes)
        return arena_printf(arena, "the baseline allows this line %" PRIu64 " bytes, not %" PRIu64,
                            allowed.bytes, now.bytes);
    return arena_printf(arena, "the baseline allows this line %" PRIu64 ", not %" PRIu64,
                        allowed.count, now.count);
}

/* Says why the baseline does not accept a path that it seems to know. Otherwise it returns null. */
static const char *objection_to(struct judge *judge, const struct call_path *path)
{
    struct arena *arena = &judge->report->arena;
    const struct baseline_entry *entry = path->match;
    if (entry && has_begun_to_grow(path, entry))
        return arena_printf(
            arena, "the baseline has this with a count of %" PRIu64 ", but it has begun to grow",
            entry->amount.count);
    if (entry)
        return judge->sizes ? note_if_larger(arena, judge->spent[entry - judge->baseline->items],
                                             entry->amount)
                            : NULL;
    if (!map_has(&judge->functions, path->seen.fingerprint))
        return NULL;
    return map_has(&judge->lines, path->seen.description)
               ? "the baseline has a line like this one, but this call of it seems new"
               : "the baseline has fewer such lines in this function; this one seems new";
}

static void judge_path(struct judge *judge, const struct call_path *path)
{
    const char *note = objection_to(judge, path);
    EACH (each, path->findings) {
        struct finding *finding = *each;
        if (finding->failing && note) {
            *ARENA_PUSH(&judge->report->arena, finding->notes) = note;
            finding->has_baseline_note = true;
        } else if (finding->failing && path->match) {
            finding->failing = false;
            finding->excuse = EXCUSE_BASELINE;
        }
    }
}

static void list_as_fixed(struct report *report, const struct baseline_entry *entry)
{
    bool has_callers = entry->callers && strcmp(entry->callers, NO_CALLERS) != 0;
    *ARENA_PUSH(&report->arena, report->fixed) = (struct fixed_finding){
        entry->fingerprint,
        arena_printf(&report->arena, "%s (%s) %s%s%s", kind_names[entry->kind],
                     resource_names[entry->resource], entry->description,
                     has_callers ? " from " : "", has_callers ? entry->callers : "")};
}

void baseline_apply(const struct baseline *baseline, struct report *report, bool sizes)
{
    struct arena scratch = {0};
    struct judge judge = {.report = report, .baseline = baseline, .sizes = sizes};
    struct call_paths paths = call_paths_of(&scratch, report);
    const bool *used = pair_with_entries(&scratch, baseline, paths);
    EACH (entry, *baseline) {
        map_add(&judge.functions, entry->fingerprint);
        map_add(&judge.lines, entry->description);
    }
    judge.spent = arena_alloc(&scratch, baseline->count, sizeof *judge.spent);
    EACH (path, paths)
        if ((*path)->match && (*path)->failing) {
            struct limits *spent = &judge.spent[(*path)->match - baseline->items];
            spent->count += (*path)->seen.amount.count;
            spent->bytes += (*path)->seen.amount.bytes;
        }
    EACH (path, paths)
        judge_path(&judge, *path);
    if (!baseline_lost_binary(report))
        EACH (entry, *baseline)
            if (!used[entry - baseline->items])
                list_as_fixed(report, entry);
    map_free(&judge.functions);
    map_free(&judge.lines);
    arena_free(&scratch);
}

static int by_description(const void *left, const void *right)
{
    const struct baseline_entry *a = left, *b = right;
    int order = strcmp(a->description, b->description);
    order = order ? order : strcmp(a->fingerprint, b->fingerprint);
    order = order ? order : strcmp(a->callers ?: "", b->callers ?: "");
    return order ? order : compare_amounts(a->amount, b->amount);
}

struct baseline baseline_of(struct report *report, const struct baseline *old, bool only_add)
{
    struct arena *arena = &report->arena;
    struct baseline baseline = {0};
    struct call_paths paths = call_paths_of(arena, report);
    pair_with_entries(arena, old, paths);
    if (only_add)
        EACH (entry, *old)
            *ARENA_PUSH(arena, baseline) = *entry;
    EACH (each, paths) {
        struct call_path *path = *each;
        if (!path->failing ||
            (only_add && path->is_exact_match && !has_begun_to_grow(path, path->match)))
            continue;
        /* A source file that was edited since the build is not quoted. */
        if (path->is_exact_match && strstr(path->match->description, SOURCE_MARK))
            path->seen.description = path->match->description;
        *ARENA_PUSH(arena, baseline) = path->seen;
    }
    SORT(baseline, by_description);
    return baseline;
}

const char *baseline_lost_binary(const struct report *report)
{
    EACH (finding, report->findings)
        EACH (frame, finding->trace.stack)
            if (finding->failing && (*frame)->mine && (*frame)->binary_lost)
                return (*frame)->module ?: "a binary";
    return NULL;
}
