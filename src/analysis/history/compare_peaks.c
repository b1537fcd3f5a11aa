#include "analysis/history/compare_peaks.h"

#include "analysis/history/compare.h"
#include "analysis/sorted.h"
#include "common/text.h"

#include <stdlib.h>

static const struct process *highest_of(const struct report *report)
{
    const struct process *highest = report->processes.items;
    EACH (process, report->processes)
        highest = process->peak_bytes > highest->peak_bytes ? process : highest;
    return highest;
}

static bool has_breakdown(const struct process *process)
{
    EACH (device, process->devices)
        if (device->peak)
            return true;
    return !process->peak_bytes;
}

static void add_to_kind(struct arena *arena, struct peak_comparison *peak, struct kind_change more)
{
    EACH (known, peak->kinds)
        if (known->kind == more.kind && same_text(known->pool, more.pool) &&
            same_text(known->module, more.module)) {
            known->bytes_before += more.bytes_before;
            known->bytes_after += more.bytes_after;
            return;
        }
    *ARENA_PUSH(arena, peak->kinds) = more;
}

static void add_part(struct arena *arena, struct peak_comparison *peak,
                     const struct memory_part *part, bool is_after)
{
    struct kind_change more = {.kind = part->kind, .pool = part->pool};
    uint64_t *bytes = is_after ? &more.bytes_after : &more.bytes_before;
    EACH (row, part->rows) {
        more.module = row->module;
        *bytes = row->bytes;
        add_to_kind(arena, peak, more);
    }
    *bytes = part->bytes;
    if (!part->rows.count)
        add_to_kind(arena, peak, more);
}

static void add_kinds(struct arena *arena, struct peak_comparison *peak,
                      const struct process *process, bool is_after)
{
    EACH (device, process->devices)
        for (size_t i = 0; device->peak && i < device->peak->parts.count; i++)
            add_part(arena, peak, &device->peak->parts.items[i], is_after);
}

static uint64_t distance(uint64_t a, uint64_t b)
{
    return MAX(a, b) - MIN(a, b);
}

static int largest_kind_first(const void *left, const void *right)
{
    const struct kind_change *a = left, *b = right;
    return COMPARE(distance(b->bytes_before, b->bytes_after),
                   distance(a->bytes_before, a->bytes_after));
}

static int largest_site_first(const void *left, const void *right)
{
    const struct change *a = left, *b = right;
    return COMPARE(distance(b->bytes_before, b->bytes_after),
                   distance(a->bytes_before, a->bytes_after));
}

static void settle_kinds(struct peak_comparison *peak)
{
    size_t kept = 0;
    EACH (change, peak->kinds)
        if (change->bytes_before != change->bytes_after)
            peak->kinds.items[kept++] = *change;
    peak->kinds.count = kept;
    if (kept)
        qsort(peak->kinds.items, kept, sizeof *peak->kinds.items, largest_kind_first);
}

/* Which call happened to need a new segment says little, so a pool's cache is only a kind. */
static bool is_cache(const struct process *process, const struct usage *usage)
{
    EACH (pool, process->pools)
        if (pool->opaque && same_text(pool->name, usage->pool))
            return false;
    return usage->is_segment;
}

/* Ranks differ in their devices, so the device does not tell sites apart. */
static void add_sites(struct arena *arena, struct comparison *sites, const struct report *report,
                      const struct process *process, bool is_after)
{
    EACH (usage, report->usage) {
        enum resource_class class = resource_classes[usage->resource];
        if (&report->processes.items[usage->process] != process || !usage->peak_bytes ||
            (class != CLASS_GPU && class != CLASS_POOLED) || is_cache(process, usage))
            continue;
        struct change *change = ARENA_PUSH(arena, sites->changes);
        *change = (struct change){usage->trace, usage->resource, .device = NO_DEVICE};
        *(is_after ? &change->count_after : &change->count_before) = usage->peak_count;
        *(is_after ? &change->bytes_after : &change->bytes_before) = usage->peak_bytes;
    }
}

const struct peak_comparison *compare_peaks(struct arena *arena, const struct report *before,
                                            const struct report *after)
{
    const struct process *old = highest_of(before), *new = highest_of(after);
    if (!old || !new || old->peak_bytes == new->peak_bytes)
        return NULL;
    struct peak_comparison *peak = ARENA_NEW(arena, struct peak_comparison);
    *peak =
        (struct peak_comparison){.bytes_before = old->peak_bytes, .bytes_after = new->peak_bytes};
    if (has_breakdown(old) && has_breakdown(new)) {
        add_kinds(arena, peak, old, false);
        add_kinds(arena, peak, new, true);
        settle_kinds(peak);
    }
    struct comparison sites = {0};
    add_sites(arena, &sites, before, old, false);
    add_sites(arena, &sites, after, new, true);
    comparison_settle_runs(&sites);
    SORT(sites.changes, largest_site_first);
    peak->sites.items = sites.changes.items;
    peak->sites.count = sites.changes.count;
    return peak;
}
