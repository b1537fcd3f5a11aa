/* Which findings are shown in full, which in a line, and which only in a sum. */
#include "render/text/sections.h"

#include "common/text.h"
#include "render/wording/phrase.h"
#include "render/wording/summary.h"

#include <string.h>

enum {
    MOST_FAILING_IN_FULL = 20,
    MOST_OTHERS_IN_FULL = 6,
    MOST_BRIEFS = 20,
    MOST_POOLS = 10
};

struct finding_list {
    LIST(const struct finding *) findings;
};

struct shelves {
    struct finding_list overflow, unfreed, live, accepted, segments;
    struct tally unfreed_total, live_total, retained, inflated;
};

static void shelve(struct page *page, struct finding_list *list, const struct finding *finding)
{
    *ARENA_PUSH(page->arena, list->findings) = finding;
}

static void put_briefs(struct page *page, const struct finding_list *list, size_t most)
{
    struct arena *arena = page->arena;
    size_t count = list->findings.count, shown = page_limit(page, count, most);
    for (size_t i = 0; i < shown; i++) {
        const struct finding *finding = list->findings.items[i];
        put(page, PLAIN, "  %s: %s", kind_names[finding->kind], finding_headline(arena, finding));
        if (!kind_has(finding->kind, IS_BAD_CALL))
            put(page, PLAIN, ", at %s", site_text(arena, finding->trace.site));
        if (*excuse_text(finding))
            put(page, FAINT, " [%s]", excuse_text(finding));
        end_line(page);
    }
    put_rest(page, count - shown, "finding");
}

struct pool_segments {
    const struct finding *first;
    struct tally tally;
};

/* A row for each pool, since which call happened to need a new segment says little. */
static void put_segments(struct page *page, const struct shelves *shelves)
{
    struct arena *arena = page->arena;
    LIST(struct pool_segments) pools = {0};
    EACH (finding, shelves->segments.findings) {
        struct pool_segments *own = NULL;
        EACH (pool, pools)
            if (strcmp(or_else(pool->first->pool, ""), or_else((*finding)->pool, "")) == 0)
                own = pool;
        if (!own) {
            own = ARENA_PUSH(arena, pools);
            *own = (struct pool_segments){.first = *finding};
        }
        tally_add(&own->tally, *finding);
    }
    struct table table = {.alignment = "rlll"};
    size_t shown = page_limit(page, pools.count, MOST_POOLS);
    for (size_t i = 0; i < shown; i++) {
        const struct pool_segments *pool = &pools.items[i];
        add_row(page, &table, PLAIN, size_text(arena, pool->tally.bytes),
                counted(arena, (double)pool->tally.blocks, "segment"),
                or_else(pool->first->pool, ""),
                pool->tally.findings == 1 ? site_text(arena, pool->first->trace.site)
                                          : counted(arena, (double)pool->tally.findings, "stack"));
    }
    put_table(page, &table);
    put_rest(page, pools.count - shown, "pool");
}

static void put_held(struct page *page, enum kind kind, const struct finding_list *list,
                     const struct tally *total)
{
    LIST(struct holder) holders = {0};
    EACH (item, list->findings) {
        const struct finding *live = *item;
        *ARENA_PUSH(page->arena, holders) = (struct holder){
            live->trace, live->resource, live->device, live->pool, live->count, live->bytes};
    }
    new_paragraph(page);
    put(page, kind == KIND_LEAK ? BAD : STRONG, "%s:", kind_names[kind]);
    put(page, STRONG, " %s%s", tally_text(page->arena, total),
        kind == KIND_LEAK ? ", never freed" : "");
    /* The failure has said what the memory is. */
    put_line(page, FAINT, "%s", page->is_of_failure ? " (--verbose shows all)" : "");
    if (!page->is_of_failure)
        put_stack_rows(page, holders.items, holders.count, page->is_brief ? 2 : MOST_BRIEFS);
}

static uint64_t piled_in(const struct page *page, const char *pool)
{
    uint64_t bytes = 0;
    EACH (finding, page->report->findings)
        if (finding->growth && finding->growth->conclusive && !finding->kept &&
            !finding->is_segment && same_text(finding->pool, pool))
            bytes += finding->growth->piled_bytes;
    return bytes;
}

/* A pile that was freed in the end lies in its pool's cache, and has been counted. */
static uint64_t cached_of_piles(const struct page *page)
{
    LIST(struct pool_use) sums = {0};
    EACH (process, page->report->processes)
        EACH (pool, process->pools) {
            struct pool_use *sum = NULL;
            EACH (other, sums)
                sum = same_text(other->name, pool->name) ? other : sum;
            sum = sum ?: ARENA_PUSH(page->arena, sums);
            *sum = (struct pool_use){pool->name, .in_use = sum->in_use + pool->in_use};
        }
    uint64_t bytes = 0;
    EACH (sum, sums)
        bytes += less(piled_in(page, sum->name), sum->in_use);
    return bytes;
}

static void put_shelves(struct page *page, const struct shelves *shelves)
{
    if (shelves->overflow.findings.count) {
        new_paragraph(page);
        put_line(page, STRONG, "smaller findings:");
        put_briefs(page, &shelves->overflow, MOST_BRIEFS);
    }
    if (shelves->unfreed.findings.count)
        put_held(page, KIND_LEAK, &shelves->unfreed, &shelves->unfreed_total);
    if (shelves->live.findings.count)
        put_held(page, KIND_LIVE, &shelves->live, &shelves->live_total);
    if (shelves->accepted.findings.count) {
        new_paragraph(page);
        put_line(page, STRONG, "accepted:");
        put_briefs(page, &shelves->accepted, MOST_OTHERS_IN_FULL);
    }
    uint64_t inflated = less(shelves->inflated.bytes, cached_of_piles(page));
    if (inflated && has_room(page, 1)) {
        new_paragraph(page);
        put(page, STRONG, "reserved:");
        put_line(page, PLAIN, " a pool holds %s more, in %s that it took while its blocks grew",
                 size_text(page->arena, inflated),
                 counted(page->arena, (double)shelves->inflated.blocks, "segment"));
    }
    if (shelves->retained.findings && !page->is_of_failure && has_room(page, 2)) {
        new_paragraph(page);
        put(page, STRONG, "retained:");
        put(page, PLAIN, " %s, kept by design", tally_text(page->arena, &shelves->retained));
        put_line(page, FAINT, " (--verbose says why)");
        put_segments(page, shelves);
    }
}

static void set_aside(struct page *page, struct shelves *shelves, const struct finding *finding)
{
    if (finding->is_earlier)
        return;
    if (finding->kind == KIND_LIVE) {
        tally_add(&shelves->live_total, finding);
        shelve(page, &shelves->live, finding);
    } else if (finding->kind == KIND_RETAINED && finding->is_segment &&
               piled_in(page, finding->pool)) {
        tally_add(&shelves->inflated, finding);
    } else if (finding->kind == KIND_RETAINED) {
        tally_add(&shelves->retained, finding);
        if (finding->is_segment)
            shelve(page, &shelves->segments, finding);
    } else {
        shelve(page, &shelves->accepted, finding);
    }
}

static bool is_routine(const struct finding *finding)
{
    return !deserves_attention(finding) || (!concerns_ci(finding) && !finding->growth);
}

/* Whether all that the report has to say comes from one cause of growth. */
static bool has_one_cause(const struct report *report, struct cause_list causes)
{
    if (causes.count != 1)
        return false;
    EACH (process, report->processes)
        if (process->ended == ENDED_RUNNING) /* Whoever looks at it also asks what else is live. */
            return false;
    EACH (finding, report->findings)
        if (!is_routine(finding) && !finding->growth &&
            (finding->kind != KIND_OUT_OF_MEMORY || !causes.items->largest->growth->conclusive))
            return false;
    return true;
}

static bool is_from_growth(const struct finding *failure)
{
    return !failure->oom || !failure->oom->cause || failure->oom->cause == OOM_LEAK;
}

/* Whoever reads the report of a program that ran out of memory asks first why it did. */
static const struct finding *fatal_failure(const struct report *report)
{
    EACH (finding, report->findings)
        if (finding->oom && finding->oom->cause && !is_routine(finding) &&
            !finding->oom->recovered && !report->selection && !report->comparison)
            return finding;
    return NULL;
}

/* A program that gives up leaves its memory unfreed, and the failure has said what that is. */
static bool is_left_by_failure(const struct finding *finding, const struct finding *failure)
{
    return finding->kind == KIND_LEAK && finding->failing && !belongs_to_a_cause(finding) &&
           !finding->blocks.count && is_gpu_memory(finding->resource) &&
           finding->device == failure->device && finding->shares.count == failure->shares.count;
}

struct progress {
    size_t failing_shown, others_shown;
    bool has_growth;           /* and is brief, so a failure that comes of it leaves it room */
    uint64_t forecast_devices; /* A forecast is the device's, so it is given once. */
};

static void put_in_full(struct page *page, struct progress *progress, struct shelves *shelves,
                        const struct finding *finding, const struct cause_summary *cause)
{
    bool fails = finding->failing || page->report->selection;
    size_t *shown = fails ? &progress->failing_shown : &progress->others_shown;
    bool as_cause = cause && (cause->findings.count > 1 || page->is_of_failure ||
                              (finding->held_by.count && !page->verbose));
    if (!page->verbose && !finding->blocks.count && !as_cause &&
        *shown >= (fails ? MOST_FAILING_IN_FULL : MOST_OTHERS_IN_FULL)) {
        shelve(page, &shelves->overflow, finding);
        return;
    }
    ++*shown;
    uint64_t device_bit = UINT64_C(1) << ((unsigned)finding->device % 64);
    bool with_forecast = !(progress->forecast_devices & device_bit);
    if (*forecast_text(page->arena, page->report, finding))
        progress->forecast_devices |= device_bit;
    if (as_cause)
        put_cause(page, cause, with_forecast);
    else if (progress->has_growth && finding->kind == KIND_OUT_OF_MEMORY && is_from_growth(finding))
        put_consequence(page, finding);
    else
        put_finding(page, finding, with_forecast);
}

bool put_findings(struct page *page)
{
    const struct report *report = page->report;
    struct cause_list causes = causes_of(page->arena, report);
    struct shelves shelves = {0};
    struct progress progress = {0};
    page->is_brief = !page->verbose && !report->comparison && has_one_cause(report, causes);
    size_t next_cause = 0;
    const struct finding *failure = fatal_failure(report);
    page->is_of_failure = failure && !page->verbose;
    page->is_brief |= page->is_of_failure;
    progress.has_growth = page->is_brief && causes.count;
    if (failure)
        put_in_full(page, &progress, &shelves, failure, NULL);
    EACH (finding, report->findings) {
        if (finding == failure)
            continue;
        if (page->is_of_failure && is_left_by_failure(finding, failure)) {
            tally_add(&shelves.unfreed_total, finding);
            shelve(page, &shelves.unfreed, finding);
        } else if (is_routine(finding) && !page->verbose && !finding->blocks.count &&
                   !report->selection) {
            set_aside(page, &shelves, finding);
        } else if (!belongs_to_a_cause(finding)) {
            put_in_full(page, &progress, &shelves, finding, NULL);
        } else if (next_cause < causes.count && finding == causes.items[next_cause].place) {
            const struct cause_summary *cause = &causes.items[next_cause++];
            put_in_full(page, &progress, &shelves, cause->largest, cause);
        }
    }
    put_shelves(page, &shelves);
    bool has_earlier = !report->selection && put_earlier(page);
    return progress.failing_shown || progress.others_shown || shelves.live.findings.count ||
           has_earlier;
}
