#include "analysis/growth/trends.h"

#include "analysis/growth/compare.h"
#include "analysis/growth/groups.h"
#include "analysis/growth/judge.h"
#include "analysis/growth/outlook.h"
#include "analysis/growth/selection.h"

#include <string.h>

/* In the report's arena. */
struct trends {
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

struct trends *trends_begin(struct report *report, const struct options *options)
{
    struct trends *trends = ARENA_NEW(&report->arena, struct trends);
    trends->report = report;
    trends->options = options;
    return trends;
}

static struct report_trends extent_by_marks(const struct judge *judge)
{
    const struct series *series = judge->series.headline;
    uint64_t warmup = judge->books->options->warmup;
    struct report_trends extent = {
        .judged = series->can_judge, .iterations = series->record.marks, .unit = series->name};
    if (extent.judged)
        return extent;
    struct arena *arena = &judge->books->report->arena;
    if (extent.iterations >= LEAST_RISES && extent.iterations - LEAST_RISES >= warmup)
        extent.why_not = "the warm-up takes up nearly all of the run";
    else if (extent.iterations == 1 && judge->series.all.count > LEAST_RISES)
        extent.why_not =
            "no two marks are of one series, whose labels may differ only in a trailing number";
    else
        extent.why_not = arena_printf(
            arena, "only %ju mark%s of %s, and it takes %ju", (uintmax_t)extent.iterations,
            extent.iterations == 1 ? "" : "s", series->name, (uintmax_t)(warmup + LEAST_RISES));
    return extent;
}

static struct report_trends extent_by_loops(const struct judge *judge)
{
    struct arena *arena = &judge->books->report->arena;
    struct loop *loop = loops_main(&judge->loops);
    if (!loop)
        return (struct report_trends){.why_not =
                                          "no marks, and no loop that frees what it allocates"};
    struct report_trends extent = {.iterations = loop->rhythm.allocations,
                                   .unit = loop_unit(loop, arena)};
    extent.judged = extent.iterations >= LOOP_ITERATIONS &&
                    extent.iterations - LEAST_RISES >= judge->books->options->warmup;
    if (!extent.judged)
        extent.why_not = arena_printf(arena, "no marks, and a loop of only %ju iterations",
                                      (uintmax_t)extent.iterations);
    return extent;
}

/* The process with the fewest iterations speaks for all: among those that have marks, else among
 * those that have a loop. */
static void note_extent(struct trends *trends, const struct judge *judge)
{
    struct report_trends *all = &trends->report->trends;
    bool has_marks = judge->series.headline != NULL;
    struct report_trends own = has_marks ? extent_by_marks(judge) : extent_by_loops(judge);
    int standing = has_marks ? 3 : 1 + own.judged;
    if (standing < trends->standing ||
        (standing == trends->standing && own.iterations >= all->iterations))
        return;
    trends->standing = standing;
    own.groups = all->groups;
    *all = own;
}

/* A helper process need not have the marks that were asked for. */
static bool select_blocks(struct trends *trends, struct books *books, const struct series_set *set,
                          struct error *error)
{
    if (!selection_make(&trends->selection, set, books, error)) {
        trends->selection.is_empty = true;
        return !set->headline && (trends->comparison || !books->process->used_cuda);
    }
    trends->report->selection = selection_describe(&trends->selection, books);
    if (trends->options->from || trends->options->to) {
        if (!trends->comparison)
            trends->comparison = ARENA_NEW(&trends->report->arena, struct comparison);
        selection_compare(&trends->selection, books, trends->comparison);
    }
    return true;
}

bool trends_add(struct trends *trends, struct books *books, struct error *error)
{
    struct judge judge = {.books = books, .series = series_read(books)};
    trends->headline = judge.series.headline;
    trends->label = NULL;
    if (trends_selecting(trends) && !select_blocks(trends, books, &judge.series, error))
        return false;

    judge_accounts(&judge);
    note_extent(trends, &judge);
    series_tabulate(&judge.series, books);
    timeline_draw(books);
    forecast_make(books, &judge.series);
    return true;
}

bool trends_selecting(const struct trends *trends)
{
    return selection_is_asked(trends->options);
}

bool trends_selects(const struct trends *trends, const struct rec_block *block)
{
    return !trends_selecting(trends) || selection_has(&trends->selection, block);
}

const char *trends_iteration(struct trends *trends, const struct rec_block *block)
{
    const struct series *series = trends->selection.from.series ?: trends->selection.to.series;
    series = series ?: trends->headline;
    if (series && (!trends->label || trends->labelled_mark != block->mark)) {
        trends->label = iteration_label(series, block->mark, &trends->report->arena);
        trends->labelled_mark = block->mark;
    }
    return trends->label;
}

uint64_t trends_warmup_marks(const struct trends *trends)
{
    uint64_t mark = 0;
    if (trends->headline)
        series_place(trends->headline, MIN(trends->options->warmup, trends->headline->record.marks),
                     &mark);
    return mark;
}

const struct growth *trends_join(struct trends *trends, const struct growth *so_far,
                                 const struct growth *more)
{
    if (!so_far || !more)
        return so_far ?: more;
    bool same_unit = so_far->unit && strcmp(so_far->unit, more->unit) == 0;
    struct growth *sum = ARENA_NEW(&trends->report->arena, struct growth);
    *sum = same_unit || so_far->conclusive || !more->conclusive ? *so_far : *more;
    sum->bytes_per_hour = so_far->bytes_per_hour + more->bytes_per_hour;
    sum->conclusive = so_far->conclusive || more->conclusive;
    sum->leads = so_far->leads || more->leads;
    if (!same_unit)
        return sum;
    sum->count += more->count;
    sum->bytes += more->bytes;
    sum->iterations = MIN(sum->iterations, more->iterations);
    sum->other_series.count = 0;
    sum->other_series.items = NULL;
    EACH (mine, so_far->other_series)
        EACH (theirs, more->other_series)
            if (mine->unit && strcmp(mine->unit, theirs->unit) == 0)
                *ARENA_PUSH(&trends->report->arena, sum->other_series) = (struct series_rate){
                    mine->unit, mine->count + theirs->count, mine->bytes + theirs->bytes};
    return sum;
}

void trends_end(struct trends *trends)
{
    groups_form(trends->report);
    if (trends->comparison) {
        comparison_settle(trends->comparison);
        trends->report->comparison = trends->comparison;
    }
}
