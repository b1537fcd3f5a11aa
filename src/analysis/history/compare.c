#include "analysis/history/compare.h"

#include "analysis/history/compare_peaks.h"
#include "analysis/sorted.h"
#include "common/text.h"

#include <string.h>

static int order_text(const char *a, const char *b)
{
    return strcmp(a ? a : "", b ? b : "");
}

static const char *file_name(const struct frame *frame)
{
    return frame->file ? base_name(frame->file) : NULL;
}

static int order_frames(const struct frame *a, const struct frame *b, bool by_line)
{
    int order = order_text(a->function, b->function);
    order = order ?: order_text(file_name(a), file_name(b));
    if (!a->function && !a->file)
        order = order ?: order_text(a->module, b->module);
    if (order || !by_line)
        return order;
    return a->file ? COMPARE(a->line, b->line) : COMPARE((int64_t)a->offset, (int64_t)b->offset);
}

/* The site and the user's frames count. Others differ with the versions of libraries. */
static const struct frame *next_frame(const struct trace *trace, size_t *place)
{
    while (*place < trace->stack.count) {
        const struct frame *frame = trace->stack.items[(*place)++];
        if (frame->mine || frame == trace->site)
            return frame;
    }
    return NULL;
}

static int order_changes(const struct change *a, const struct change *b, bool by_line)
{
    int order = COMPARE(a->resource, b->resource);
    order = order ?: COMPARE(a->device, b->device);
    order = order ?: order_text(a->trace.call, b->trace.call);
    for (size_t i = 0, j = 0; !order;) {
        const struct frame *x = next_frame(&a->trace, &i), *y = next_frame(&b->trace, &j);
        if (!x || !y)
            return (x != NULL) - (y != NULL);
        order = order_frames(x, y, by_line);
    }
    return order;
}

static int by_stack(const void *a, const void *b)
{
    return order_changes(a, b, false) ?: order_changes(a, b, true);
}

static int by_rise(const void *left, const void *right)
{
    const struct change *a = left, *b = right;
    int order = COMPARE((int64_t)(b->bytes_after - b->bytes_before),
                        (int64_t)(a->bytes_after - a->bytes_before));
    order = order
                ?: COMPARE((int64_t)(b->count_after - b->count_before),
                           (int64_t)(a->count_after - a->count_before));
    return order ?: by_stack(a, b);
}

/* Leaves `from` empty. */
static void absorb(struct change *into, struct change *from)
{
    if (from->count_after)
        into->trace = from->trace;
    into->count_before += from->count_before;
    into->bytes_before += from->bytes_before;
    into->count_after += from->count_after;
    into->bytes_after += from->bytes_after;
    *from = (struct change){0};
}

static void add_up_equal_stacks(struct comparison *comparison)
{
    struct change *changes = comparison->changes.items;
    SORT(comparison->changes, by_stack);
    size_t kept = 0;
    EACH (change, comparison->changes)
        if (kept && order_changes(&changes[kept - 1], change, true) == 0)
            absorb(&changes[kept - 1], change);
        else
            changes[kept++] = *change;
    comparison->changes.count = kept;
}

void comparison_settle(struct comparison *comparison)
{
    add_up_equal_stacks(comparison);
    size_t kept = 0;
    EACH (change, comparison->changes)
        if (change->count_before != change->count_after ||
            change->bytes_before != change->bytes_after)
            comparison->changes.items[kept++] = *change;
    comparison->changes.count = kept;
    SORT(comparison->changes, by_rise);
}

static bool is_gone(const struct change *change)
{
    return change->count_before && !change->count_after;
}

static bool is_new(const struct change *change)
{
    return change->count_after && !change->count_before;
}

/* An edit moves lines. Among stacks with the same functions, those that went are paired in order
 * with those that came, if there are as many of each. */
static void pair_moved(struct change *changes, size_t count)
{
    size_t gone = 0, came = 0;
    for (size_t i = 0; i < count; i++) {
        gone += is_gone(&changes[i]);
        came += is_new(&changes[i]);
    }
    for (size_t i = 0, j = 0; gone == came && i < count; i++) {
        if (!is_gone(&changes[i]))
            continue;
        while (!is_new(&changes[j]))
            j++;
        absorb(&changes[i], &changes[j]);
    }
}

static void follow_moved_lines(struct comparison *comparison)
{
    struct change *changes = comparison->changes.items;
    for (size_t first = 0, end = 0; first < comparison->changes.count; first = end) {
        while (end < comparison->changes.count &&
               order_changes(&changes[first], &changes[end], false) == 0)
            end++;
        pair_moved(changes + first, end - first);
    }
}

void comparison_settle_runs(struct comparison *comparison)
{
    add_up_equal_stacks(comparison);
    follow_moved_lines(comparison);
    comparison_settle(comparison);
}

/* A segment's cached bytes fall as the blocks in it rise, which would only confuse. */
static bool is_seen_through(const struct report *report, const struct usage *usage)
{
    if (!usage->is_segment)
        return false;
    EACH (pool, report->processes.items[usage->process].pools)
        if (pool->opaque && order_text(pool->name, usage->pool) == 0)
            return false;
    return true;
}

static void add_usage(struct comparison *comparison, struct arena *arena,
                      const struct report *report, bool is_after)
{
    EACH (usage, report->usage) {
        if (usage->live_count == 0 || is_seen_through(report, usage))
            continue;
        struct change *change = ARENA_PUSH(arena, comparison->changes);
        change->trace = usage->trace;
        change->resource = usage->resource;
        change->device = usage->device;
        *(is_after ? &change->count_after : &change->count_before) = usage->live_count;
        *(is_after ? &change->bytes_after : &change->bytes_before) = usage->live_bytes;
    }
}

static bool same_process(const struct report *a, const struct report *b)
{
    return a->processes.count && b->processes.count &&
           a->processes.items[0].began == b->processes.items[0].began;
}

void compare_reports(struct report *after, const struct report *before, const char *before_name,
                     const char *after_name)
{
    struct comparison *comparison = ARENA_NEW(&after->arena, struct comparison);
    comparison->before = arena_strdup(&after->arena, before_name);
    comparison->after = arena_strdup(&after->arena, after_name);
    add_usage(comparison, &after->arena, before, false);
    add_usage(comparison, &after->arena, after, true);
    if (same_process(before, after))
        comparison_settle(comparison);
    else
        comparison_settle_runs(comparison);
    comparison->peak = compare_peaks(&after->arena, before, after);
    after->comparison = comparison;
}
