#include "analysis/iterations.h"

#include "analysis/growth/causes.h"
#include "analysis/growth/evidence.h"
#include "analysis/growth/judge.h"
#include "analysis/history/compare.h"
#include "analysis/history/selection.h"
#include "analysis/history/timeline.h"
#include "analysis/memory/forecast.h"

/* In the report's arena. */
struct iterations {
    struct report *report;
    const struct options *options;
    struct comparison *comparison; /* between --from and --to, once a recording has had them */
    int standing;                  /* of the process that the report's iterations are of */

    /* Of the latest recording. */
    const struct series *headline;
    struct selection selection;
    uint64_t labelled_mark;
    const char *label;
};

struct iterations *iterations_begin(struct report *report, const struct options *options)
{
    struct iterations *iterations = ARENA_NEW(&report->arena, struct iterations);
    iterations->report = report;
    iterations->options = options;
    return iterations;
}

static struct growth_summary extent_by_marks(struct accounting *accounting,
                                             const struct series_set *marks)
{
    const struct series *series = marks->headline;
    uint64_t warmup = accounting->options->warmup;
    struct growth_summary extent = {
        .judged = series->can_judge, .iterations = series->record.marks, .unit = series->name};
    if (extent.judged)
        return extent;
    struct arena *arena = &accounting->report->arena;
    if (extent.iterations >= LEAST_MARKS && extent.iterations - LEAST_MARKS >= warmup)
        extent.why_not = "the warm-up takes up nearly all of the run";
    else if (extent.iterations == 1 && marks->all.count > LEAST_MARKS)
        extent.why_not =
            "no two marks are of one series, whose labels may differ only in a trailing number";
    else
        extent.why_not = arena_printf(
            arena, "only %ju mark%s of %s, and it takes %ju", (uintmax_t)extent.iterations,
            extent.iterations == 1 ? "" : "s", series->name, (uintmax_t)(warmup + LEAST_MARKS));
    return extent;
}

static struct growth_summary extent_by_loop(struct accounting *accounting, const struct loop *loop)
{
    const struct growth *grown = NULL;
    EACH_ACCOUNT (account, accounting)
        if (!grown && account->growth && account->growth->conclusive)
            grown = account->growth;
    if (!loop && grown)
        return (struct growth_summary){
            .judged = true, .iterations = grown->iterations, .unit = grown->unit};
    if (!loop)
        return (struct growth_summary){.why_not =
                                           "no marks, and no loop that frees what it allocates"};
    /* What was counted may be the layers or tensors of a model, inside the call that failed. */
    bool may_be_inner = loop->is_in_model || (!loop->came_round && loop->pacemaker.record->pool);
    if (!grown && may_be_inner && last_failure(accounting->recording))
        return (struct growth_summary){.why_not = "memory ran out in what may be the first step"};
    struct growth_summary extent = {.iterations = (uint64_t)MIN(loop->passes, 0x1p63),
                                    .unit = loop->unit};
    extent.judged = (extent.iterations >= LOOP_PASSES || is_main_work(accounting, loop)) &&
                    extent.iterations >= LEAST_MARKS + accounting->options->warmup;
    if (!extent.judged)
        extent.why_not = accounting_printf(accounting, "no marks, and a loop of only %ju passes",
                                           (uintmax_t)extent.iterations);
    return extent;
}

/* The process with the fewest iterations speaks for all: among those that have marks, else among
 * those that have a loop. */
static void note_extent(struct iterations *iterations, struct accounting *accounting,
                        const struct series_set *marks, const struct loop *loop)
{
    struct growth_summary *all = &iterations->report->growth;
    bool has_marks = marks->headline != NULL;
    struct growth_summary own =
        has_marks ? extent_by_marks(accounting, marks) : extent_by_loop(accounting, loop);
    int standing = has_marks ? 3 : 1 + own.judged;
    if (standing < iterations->standing ||
        (standing == iterations->standing && own.iterations >= all->iterations))
        return;
    iterations->standing = standing;
    own.groups = all->groups;
    *all = own;
}

/* A helper process need not have the marks that were asked for. */
static bool select_blocks(struct iterations *iterations, struct accounting *accounting,
                          const struct series_set *set, struct error *error)
{
    if (!selection_make(&iterations->selection, set, accounting, error)) {
        iterations->selection.is_empty = true;
        return !set->headline && (iterations->comparison || !accounting->process->used_cuda);
    }
    iterations->report->selection = selection_describe(&iterations->selection, accounting);
    if (iterations->options->from || iterations->options->to) {
        if (!iterations->comparison)
            iterations->comparison = ARENA_NEW(&iterations->report->arena, struct comparison);
        selection_compare(&iterations->selection, accounting, iterations->comparison);
    }
    return true;
}

bool iterations_judge(struct iterations *iterations, struct accounting *accounting,
                      struct error *error)
{
    struct series_set marks = series_read(accounting);
    iterations->headline = marks.headline;
    iterations->label = NULL;
    if (iterations_selecting(iterations) && !select_blocks(iterations, accounting, &marks, error))
        return false;

    note_extent(iterations, accounting, &marks, judge_accounts(accounting, &marks));
    series_tabulate(&marks, accounting);
    timeline_draw(accounting);
    forecast_make(accounting);
    return true;
}

bool iterations_selecting(const struct iterations *iterations)
{
    return iterations->options->from || iterations->options->to || iterations->options->older_than;
}

bool iterations_selects(const struct iterations *iterations, const struct rec_block *block)
{
    return !iterations_selecting(iterations) || selection_has(&iterations->selection, block);
}

const char *iterations_label(struct iterations *iterations, const struct rec_block *block)
{
    const struct series *series =
        iterations->selection.from.series ?: iterations->selection.to.series;
    series = series ?: iterations->headline;
    if (series && (!iterations->label || iterations->labelled_mark != block->mark)) {
        iterations->label = iteration_label(series, block->mark, &iterations->report->arena);
        iterations->labelled_mark = block->mark;
    }
    return iterations->label;
}

uint64_t iterations_warmup_marks(const struct iterations *iterations)
{
    uint64_t mark = 0;
    if (iterations->headline)
        series_place(iterations->headline,
                     MIN(iterations->options->warmup, iterations->headline->record.marks), &mark);
    return mark;
}

void iterations_end(struct iterations *iterations)
{
    group_by_cause(iterations->report);
    if (iterations->comparison) {
        comparison_settle(iterations->comparison);
        iterations->report->comparison = iterations->comparison;
    }
}
