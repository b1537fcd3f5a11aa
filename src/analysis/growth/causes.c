#include "analysis/growth/causes.h"

#include "analysis/sorted.h"
#include "common/text.h"

#include <string.h>

struct member {
    struct finding *finding;
    /* The line that keeps its blocks, or else the user's outermost frame. A script's growth has no
     * such frame, since one kept tensor holds others, and their events, from all over the script.
     */
    const struct frame *line;
    bool is_harmless; /* It is bounded, or was dropped. */
};

typedef LIST(struct member) members;

static struct member member_of(struct finding *finding)
{
    enum growth_outcome outcome = finding->growth->outcome;
    struct member member = {finding, NULL, outcome == GROWTH_BOUNDED || outcome == GROWTH_DROPPED};
    if (finding->trace.site && finding->trace.site->python && finding->kind == KIND_GROWTH)
        return member;
    member.line = finding->trace.site;
    EACH (frame, finding->trace.stack)
        if ((*frame)->mine && (*frame)->file)
            member.line = *frame;
    return member;
}

static int order_frames(const struct frame *a, const struct frame *b)
{
    if (!a || !b)
        return COMPARE(a != NULL, b != NULL);
    if (!a->file || !b->file)
        return COMPARE(a->file != NULL, b->file != NULL) ?: COMPARE(a->offset, b->offset);
    return COMPARE(a->line, b->line) ?: strcmp(a->file, b->file);
}

static int by_cause(const struct member *a, const struct member *b)
{
    return strcmp(a->finding->growth->unit, b->finding->growth->unit)
               ?: COMPARE(a->is_harmless, b->is_harmless) ?: order_frames(a->line, b->line);
}

static int by_cause_and_size(const void *left, const void *right)
{
    const struct member *a = left, *b = right;
    return by_cause(a, b)
               ?: COMPARE(b->finding->growth->piled_bytes, a->finding->growth->piled_bytes)
               ?: COMPARE(a->finding, b->finding);
}

static const struct frame *frame_from_outside(const struct member *member, size_t depth)
{
    const struct trace *trace = &member->finding->trace;
    return depth < trace->stack.count ? trace->stack.items[trace->stack.count - 1 - depth] : NULL;
}

/* The last of the user's frames before the stacks part. */
static const struct frame *common_frame(const struct member *items, size_t count)
{
    const struct frame *common = items->finding->trace.site, *frame;
    for (size_t depth = 0; (frame = frame_from_outside(items, depth)); depth++) {
        for (size_t i = 1; i < count; i++)
            if (order_frames(frame, frame_from_outside(&items[i], depth)) != 0)
                return common;
        common = frame->mine && frame->file ? frame : common;
    }
    return common;
}

static void form_group(struct report *report, struct member *items, size_t count)
{
    struct growth_group *group = ARENA_PUSH(&report->arena, report->growth.groups);
    group->site = common_frame(items, count);
    group->unit = items[0].finding->growth->unit;
    bool has_mapped = false;
    for (size_t i = 0; i < count; i++)
        has_mapped |= items[i].finding->resource == RESOURCE_MAPPED;
    for (size_t i = 0; i < count; i++) {
        struct finding *finding = items[i].finding;
        struct growth *growth = ARENA_NEW(&report->arena, struct growth);
        *growth = *finding->growth;
        growth->group = (uint32_t)report->growth.groups.count;
        finding->growth = growth;
        /* A range of addresses is the same bytes as the memory that is mapped to it. */
        if (finding->resource != RESOURCE_ADDRESS_RANGE || !has_mapped) {
            group->count += growth->count;
            group->bytes += growth->bytes;
        }
        if (growth->leads)
            group->site = finding->trace.site;
    }
}

static const struct frame *keeper_of(const struct member *member)
{
    return member->finding->held_by.count ? member->finding->held_by.items->site : NULL;
}

static size_t end_of_cause(members all, size_t first)
{
    size_t end = first;
    while (end < all.count && by_cause(&all.items[first], &all.items[end]) == 0)
        end++;
    return end;
}

void group_by_cause(struct report *report)
{
    struct arena scratch = {0};
    members all = {0};
    EACH (finding, report->findings)
        if (finding->growth && !finding->growth->group && finding->growth->unit &&
            finding->kind != KIND_RETAINED)
            *ARENA_PUSH(&scratch, all) = member_of(finding);
    SORT(all, by_cause_and_size);
    /* Each line that keeps blocks is a cause. A member with no such line goes with the largest. */
    for (size_t first = 0, end; first < all.count; first = end) {
        end = end_of_cause(all, first);
        const struct frame *usual = NULL;
        for (size_t i = first; i < end && !usual; i++)
            usual = keeper_of(&all.items[i]);
        for (size_t i = first; i < end && usual; i++)
            all.items[i] =
                (struct member){all.items[i].finding, .line = keeper_of(&all.items[i]) ?: usual};
    }
    SORT(all, by_cause_and_size);
    for (size_t first = 0; first < all.count; first = end_of_cause(all, first))
        form_group(report, all.items + first, end_of_cause(all, first) - first);
    arena_free(&scratch);
}

struct growth *growth_join(struct arena *arena, const struct growth *so_far,
                           const struct growth *more)
{
    struct growth *sum = ARENA_NEW(arena, struct growth);
    *sum = !so_far || (more->conclusive && !so_far->conclusive) ? *more : *so_far;
    if (!so_far)
        return sum;
    sum->bytes_per_second = so_far->bytes_per_second + more->bytes_per_second;
    sum->bytes_per_hour = so_far->bytes_per_hour + more->bytes_per_hour;
    sum->piled_count = so_far->piled_count + more->piled_count;
    sum->piled_bytes = so_far->piled_bytes + more->piled_bytes;
    sum->leads = so_far->leads || more->leads;
    if (!so_far->unit || strcmp(so_far->unit, more->unit) != 0)
        return sum;
    sum->count = so_far->count + more->count;
    sum->bytes = so_far->bytes + more->bytes;
    sum->iterations = MIN(so_far->iterations, more->iterations);
    sum->other_series = (__typeof__(sum->other_series)){0};
    EACH (mine, so_far->other_series)
        EACH (theirs, more->other_series)
            if (same_text(mine->unit, theirs->unit))
                *ARENA_PUSH(arena, sum->other_series) = (struct series_rate){
                    mine->unit, mine->count + theirs->count, mine->bytes + theirs->bytes};
    return sum;
}
