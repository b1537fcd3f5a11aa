#include "analysis/merge.h"

#include "analysis/growth/causes.h"
#include "analysis/map.h"
#include "common/text.h"
#include "report/notice.h"

#define APPEND_ALL(arena, to, from) \
    EACH (item_, from)              \
    *ARENA_PUSH(arena, to) = *item_

static bool same_frame(const struct frame *a, const struct frame *b)
{
    return a->line == b->line && a->offset == b->offset && same_text(a->function, b->function) &&
           same_text(a->file, b->file) && same_text(a->module, b->module);
}

static bool same_trace(const struct trace *a, const struct trace *b)
{
    if (!a || !b)
        return a == b;
    if (a->stack.count != b->stack.count || !same_text(a->call, b->call))
        return false;
    for (size_t i = 0; i < a->stack.count; i++)
        if (!same_frame(a->stack.items[i], b->stack.items[i]))
            return false;
    return true;
}

/* What add_finding tells findings apart by, where equal traces are not shared. */
static bool same_finding(const struct finding *a, const struct finding *b)
{
    return a->kind == b->kind && a->resource == b->resource && a->cause == b->cause &&
           a->kept == b->kept && a->is_segment == b->is_segment && same_text(a->pool, b->pool) &&
           same_trace(&a->trace, &b->trace) && same_trace(a->return_trip, b->return_trip) &&
           same_trace(a->failed_allocation, b->failed_allocation);
}

/* Places in a report's findings. */
typedef LIST(size_t) lookalikes;

/* The findings whose stacks may be the same as this one's. */
static lookalikes *lookalikes_of(struct map *index, const struct finding *finding)
{
    uint64_t digest = 0;
    EACH (frame, finding->trace.stack)
        digest = digest * 1000003 + stable_hash((*frame)->function ?: "") + (*frame)->line +
                 (*frame)->offset;
    bool is_new;
    return MAP_AT(index, digest, lookalikes, &is_new);
}

static void merge_finding(struct report *whole, const lookalikes *earlier,
                          const struct finding *finding)
{
    EACH (place, *earlier) {
        struct finding *same = &whole->findings.items[*place];
        if (!same_finding(same, finding))
            continue;
        same->count += finding->count;
        same->bytes += finding->bytes;
        same->device = same->device == finding->device ? same->device : NO_DEVICE;
        if (finding->growth && finding->growth->unit)
            same->growth = growth_join(&whole->arena, same->growth, finding->growth);
        same->failing |= finding->failing;
        same->excuse = same->failing ? EXCUSE_NONE : same->excuse;
        APPEND_ALL(&whole->arena, same->shares, finding->shares);
        APPEND_ALL(&whole->arena, same->blocks, finding->blocks);
        EACH (holder, finding->held_by)
            held_by_add(&whole->arena, &same->held_by, holder);
        held_by_sort(&same->held_by);
        return;
    }
    *ARENA_PUSH(&whole->arena, whole->findings) = *finding;
}

static void merge_findings(struct report *whole, const struct report *part)
{
    struct map index = {0};
    for (size_t i = 0; i < whole->findings.count; i++) {
        lookalikes *alike = lookalikes_of(&index, &whole->findings.items[i]);
        *ARENA_PUSH(&index.arena, *alike) = i;
    }
    EACH (finding, part->findings)
        merge_finding(whole, lookalikes_of(&index, finding), finding);
    map_free(&index);
}

static void merge_growth_summary(struct report *whole, const struct growth_summary *part)
{
    struct growth_summary *summary = &whole->growth;
    if (part->iterations && (!summary->iterations || part->iterations < summary->iterations)) {
        summary->iterations = part->iterations;
        summary->unit = part->unit;
    }
    summary->judged |= part->judged;
    summary->why_not = summary->judged ? NULL : summary->why_not ? summary->why_not : part->why_not;
}

static void renumber(struct report *part, size_t first_process)
{
    EACH (usage, part->usage)
        usage->process += first_process;
    EACH (finding, part->findings)
        EACH (share, finding->shares)
            share->process += first_process;
}

/* So that they are formed anew, from the joined findings. */
static void dissolve_groups(struct report *report)
{
    report->growth.groups.count = 0;
    EACH (finding, report->findings)
        if (finding->growth && finding->growth->group) {
            struct growth *growth = ARENA_NEW(&report->arena, struct growth);
            *growth = *finding->growth;
            growth->group = 0;
            finding->growth = growth;
        }
}

static void notice_selection(struct report *whole, const char *selection)
{
    if (!selection)
        return;
    struct notice *notice =
        add_notice(whole, NOTICE_INFO, "some of the inputs hold only the blocks %s", selection);
    notice->partial = true;
}

void report_widen(struct report *report)
{
    notice_selection(report, report->selection);
    report->selection = NULL;
}

void report_merge(struct report *whole, struct report *part)
{
    if (!whole->processes.count && !whole->findings.count && !whole->notices.count) {
        *whole = *part;
        return;
    }
    if (!same_text(whole->selection, part->selection)) {
        report_widen(whole);
        notice_selection(whole, part->selection);
    }
    renumber(part, whole->processes.count);
    merge_findings(whole, part);
    dissolve_groups(whole);
    group_by_cause(whole);
    APPEND_ALL(&whole->arena, whole->processes, part->processes);
    APPEND_ALL(&whole->arena, whole->usage, part->usage);
    APPEND_ALL(&whole->arena, whole->notices, part->notices);
    APPEND_ALL(&whole->arena, whole->suppressions, part->suppressions);
    merge_growth_summary(whole, &part->growth);
    whole->simulated |= part->simulated;
    whole->command_status = whole->command_status ?: part->command_status;
    /* Neither says anything about the whole. */
    whole->comparison = NULL;
    whole->fixed.count = 0;
}
