#include "render/wording/causes.h"

#include "render/wording/phrase.h"
#include "render/wording/summary.h"
#include "report/notice.h"

#include <stdlib.h>

bool belongs_to_a_cause(const struct finding *finding)
{
    return finding->growth && deserves_attention(finding);
}

/* Memory of the process's own comes before another's, and that before handles. */
static int precedence(enum resource resource)
{
    return is_handle(resource) ? 0 : resource_classes[resource] == CLASS_BORROWED ? 1 : 2;
}

static int largest_first(const void *left, const void *right)
{
    const struct finding *a = *(const struct finding *const *)left;
    const struct finding *b = *(const struct finding *const *)right;
    return COMPARE(precedence(b->resource), precedence(a->resource))
               ?: COMPARE(pile_height(b), pile_height(a)) ?: COMPARE(a, b);
}

static void add_up(struct cause_summary *cause)
{
    qsort((void *)cause->findings.items, cause->findings.count, sizeof(void *), largest_first);
    cause->largest = cause->findings.items[0];
    cause->resource = cause->largest->resource;
    EACH (item, cause->findings) {
        const struct finding *finding = *item;
        if (COMPARE(finding->failing, cause->largest->failing) > 0)
            cause->largest = finding;
        if (is_handle(cause->resource)
                ? finding->resource != cause->resource
                : precedence(finding->resource) < precedence(cause->resource))
            continue;
        cause->height += pile_height(finding);
        cause->rate += is_handle(cause->resource) ? finding->growth->count : finding->growth->bytes;
    }
}

static int worst_first(const void *left, const void *right)
{
    const struct cause_summary *a = left, *b = right;
    return COMPARE(b->largest->failing, a->largest->failing)
               ?: COMPARE(kind_rows[a->largest->kind].rank, kind_rows[b->largest->kind].rank)
               ?: COMPARE(precedence(b->resource), precedence(a->resource))
               ?: COMPARE(b->height, a->height) ?: COMPARE(a->largest, b->largest);
}

struct cause_list causes_of(struct arena *arena, const struct report *report)
{
    struct cause_list causes = {0};
    LIST(const struct finding *) places = {0};
    size_t *numbers = arena_alloc(arena, report->growth.groups.count + 1, sizeof *numbers);
    EACH (finding, report->findings) {
        if (!belongs_to_a_cause(finding))
            continue;
        size_t *number = &numbers[finding->growth->group];
        if (!*number || !finding->growth->group) {
            *ARENA_PUSH(arena, causes) = (struct cause_summary){0};
            *ARENA_PUSH(arena, places) = finding;
            *number = causes.count;
        }
        struct cause_summary *cause = &causes.items[*number - 1];
        *ARENA_PUSH(arena, cause->findings) = finding;
    }
    EACH (cause, causes)
        add_up(cause);
    if (causes.count)
        qsort(causes.items, causes.count, sizeof *causes.items, worst_first);
    for (size_t i = 0; i < causes.count; i++)
        causes.items[i].place = places.items[i];
    return causes;
}

const char *cause_rate_text(struct arena *arena, const struct cause_summary *cause)
{
    bool handles = is_handle(cause->resource);
    return cause->rate > 0 ? rate_text(arena, cause->resource, handles ? cause->rate : 0,
                                       handles ? 0 : cause->rate, cause->largest->growth->unit)
                           : "";
}

/* The last line counts a cause's leaks by themselves, so they are left out of its growth. */
static bool keep_failing_growth(struct arena *arena, struct cause_summary *cause)
{
    struct cause_summary rest = {0};
    bool fails = false;
    EACH (item, cause->findings) {
        const struct finding *finding = *item;
        if (finding->failing && finding->kind != KIND_GROWTH)
            continue;
        *ARENA_PUSH(arena, rest.findings) = finding;
        fails |= finding->failing;
    }
    if (fails)
        add_up(&rest);
    *cause = rest;
    return fails;
}

const char *failing_growth_text(struct arena *arena, const struct report *report)
{
    struct cause_list causes = causes_of(arena, report);
    const struct cause_summary *first = NULL;
    size_t count = 0;
    EACH (cause, causes) {
        if (!keep_failing_growth(arena, cause))
            continue;
        first = !first || worst_first(cause, first) < 0 ? cause : first;
        count++;
    }
    if (!first)
        return "growth";
    const char *figures = joined(arena, pile_text(arena, first->resource, first->height), ", +",
                                 cause_rate_text(arena, first));
    return count == 1
               ? arena_printf(arena, "growth (%s)", figures)
               : arena_printf(arena, "%zu causes of growth (the largest %s)", count, figures);
}

static const char *doubtful_cause_text(struct arena *arena, const struct cause_summary *cause)
{
    enum growth_outcome outcome = cause->largest->growth->outcome;
    const char *word = outcome == GROWTH_BOUNDED   ? "Bounded"
                       : outcome == GROWTH_DROPPED ? "Piled up for a while"
                                                   : "Still rising";
    return arena_printf(arena, "%s: %s at %s, but %s", word,
                        pile_text(arena, cause->resource, cause->height),
                        place_text(arena, cause->largest->trace.site), doubt_text(cause->largest));
}

const char *growth_outcome_text(struct arena *arena, const struct report *report)
{
    const struct cause_summary *doubtful = NULL;
    struct cause_list causes = causes_of(arena, report);
    EACH (cause, causes)
        if (*doubt_text(cause->largest) &&
            (!doubtful || (cause->largest->growth->outcome == GROWTH_RISING &&
                           doubtful->largest->growth->outcome != GROWTH_RISING)))
            doubtful = cause;
    if (doubtful)
        return report->verdict == VERDICT_FAILED ? "" : doubtful_cause_text(arena, doubtful);
    EACH (finding, report->findings)
        if (finding->growth && (report->growth.judged || finding->growth->conclusive))
            return "";
    const struct growth_summary *summary = &report->growth;
    if (!summary->judged)
        return report->processes.count
                   ? joined(arena, "Growth not judged", ": ", or_else(summary->why_not, ""))
                   : "";
    if (report_leaves_out(report))
        return "";
    if (!summary->iterations)
        return "No growth";
    return arena_printf(
        arena, "No growth in %s",
        counted(arena, (double)summary->iterations, or_else(summary->unit, "iteration")));
}
