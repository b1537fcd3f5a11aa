#include "render/wording/memory.h"

#include "common/text.h"
#include "render/wording/phrase.h"

#include <stdlib.h>

#define MEMORY_KIND_LABEL(id, name, label) label,

const char *kind_text(struct arena *arena, enum memory_kind kind, const char *pool)
{
    static const char *const labels[] = {MEMORY_KIND_TABLE(MEMORY_KIND_LABEL)};
    return pool ? arena_printf(arena, "%s's %s", pool, labels[kind]) : labels[kind];
}

/* A script's top level is no function. */
static const char *frame_words(struct arena *arena, const struct frame *frame)
{
    return same_text(frame->function, "<module>") ? place_text(arena, frame)
                                                  : site_text(arena, frame);
}

const char *parting_words(struct arena *arena, struct parting place)
{
    if (!place.site)
        return "elsewhere";
    return joined(arena, frame_words(arena, place.site), ", from ",
                  place.caller ? frame_words(arena, place.caller) : "");
}

typedef LIST(const struct trace *) trace_list;

/* The report's other stacks show which frames are wrappers. */
static const struct parting *partings_in(struct arena *arena, const struct report *report,
                                         trace_list traces)
{
    EACH (usage, report->usage)
        if (traces.count && is_gpu_memory(usage->resource))
            *ARENA_PUSH(arena, traces) = &usage->trace;
    return part_stacks(arena, traces.items, traces.count);
}

const struct parting *partings_of_change(struct arena *arena, const struct report *report,
                                         const struct peak_comparison *peak)
{
    trace_list traces = {0};
    EACH (change, peak->sites)
        *ARENA_PUSH(arena, traces) = &change->trace;
    return partings_in(arena, report, traces);
}

static int largest_group_first(const void *left, const void *right)
{
    const struct row_group *a = left, *b = right;
    return COMPARE(b->bytes, a->bytes);
}

row_groups groups_of(struct arena *arena, const struct memory_part *part)
{
    row_groups groups = {0};
    EACH (row, part->rows) {
        const char *name = row->module ?: parting_words(arena, row->place);
        struct row_group *group = NULL;
        EACH (known, groups)
            group = same_text(known->name, name) ? known : group;
        if (!group) {
            group = ARENA_PUSH(arena, groups);
            *group = (struct row_group){
                name, .form = joined(arena, or_else(row->shape, ""), " ", or_else(row->dtype, ""))};
        }
        group->count += row->count;
        group->bytes += row->bytes;
    }
    if (groups.count)
        qsort(groups.items, groups.count, sizeof *groups.items, largest_group_first);
    return groups;
}

/* Several processes. */

static int by_stack_and_process(const void *left, const void *right)
{
    const struct usage *a = *(const struct usage *const *)left,
                       *b = *(const struct usage *const *)right;
    return compare_user_frames(&a->trace, &b->trace) ?: COMPARE(a->process, b->process);
}

static int largest_excess_first(const void *left, const void *right)
{
    const struct excess *a = left, *b = right;
    return COMPARE(b->bytes, a->bytes);
}

/* The uses are those of one stack, in the order of their processes. */
static struct excess excess_in(const struct usage *const *uses, size_t count, size_t process)
{
    uint64_t own = 0, rival = 0, sum = 0;
    for (size_t i = 0; i < count; i++) {
        sum = (i && uses[i - 1]->process == uses[i]->process ? sum : 0) + uses[i]->peak_bytes;
        if (uses[i]->process == process)
            own = sum;
        else
            rival = MAX(rival, sum);
    }
    return (struct excess){.bytes = own - MIN(own, rival), .is_alone = !rival};
}

static void find_excesses(struct arena *arena, const struct report *report,
                          struct highest_peak *peak)
{
    LIST(const struct usage *) uses = {0};
    EACH (usage, report->usage)
        if (usage->peak_bytes && is_gpu_memory(usage->resource) && !usage->is_segment)
            *ARENA_PUSH(arena, uses) = usage;
    if (uses.count)
        qsort((void *)uses.items, uses.count, sizeof(void *), by_stack_and_process);
    trace_list traces = {0};
    for (size_t first = 0, end = 0; first < uses.count; first = end) {
        const struct trace *trace = &uses.items[first]->trace;
        while (end < uses.count && !compare_user_frames(trace, &uses.items[end]->trace))
            end++;
        struct excess excess = excess_in(uses.items + first, end - first,
                                         (size_t)(peak->process - report->processes.items));
        if (excess.bytes) {
            *ARENA_PUSH(arena, peak->excesses) = excess;
            *ARENA_PUSH(arena, traces) = trace;
        }
    }
    const struct parting *partings = partings_in(arena, report, traces);
    for (size_t i = 0; i < traces.count; i++)
        peak->excesses.items[i].place = parting_words(arena, partings[i]);
    if (traces.count)
        qsort(peak->excesses.items, traces.count, sizeof(struct excess), largest_excess_first);
}

struct highest_peak highest_peak_of(struct arena *arena, const struct report *report)
{
    const struct process *first = NULL, *second = NULL;
    EACH (process, report->processes) {
        if (!process->peak_bytes)
            continue;
        if (!first || process->peak_bytes > first->peak_bytes) {
            second = first;
            first = process;
        } else if (!second || process->peak_bytes > second->peak_bytes) {
            second = process;
        }
    }
    if (!second || second->peak_bytes == first->peak_bytes)
        return (struct highest_peak){0};
    struct highest_peak peak = {
        first,
        arena_printf(arena, "%s peaks highest, at %s, which is %s above %s",
                     process_name(arena, first), size_text(arena, first->peak_bytes),
                     size_text(arena, first->peak_bytes - second->peak_bytes),
                     process_name(arena, second)),
        {0}};
    find_excesses(arena, report, &peak);
    return peak;
}
