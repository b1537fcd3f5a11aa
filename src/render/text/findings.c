/* Which findings are shown in full, which in a line, and which only in a sum. */
#include "render/text/sections.h"

#include "render/phrase.h"
#include "render/summary.h"

#include <string.h>

enum {
    MOST_FAILING_IN_FULL = 20,
    MOST_OTHERS_IN_FULL = 6,
    MOST_GROUP_ROWS = 16,
    MOST_BRIEFS = 20,
    MOST_POOLS = 10
};

struct finding_list {
    LIST(const struct finding *) findings;
};

struct shelves {
    struct finding_list overflow, live, accepted, segments;
    struct tally live_total, retained;
};

static void shelve(struct page *page, struct finding_list *list, const struct finding *finding)
{
    *ARENA_PUSH(page->arena, list->findings) = finding;
}

static uint32_t group_of(const struct finding *finding)
{
    return finding->growth && deserves_attention(finding) ? finding->growth->group : 0;
}

static void put_group_rows(struct page *page, const struct finding_list *members)
{
    struct arena *arena = page->arena;
    struct table table = {.alignment = "lrll"};
    size_t count = members->findings.count, shown = page_limit(page, count, MOST_GROUP_ROWS);
    add_row(page, &table, FAINT, "with it", "piled up", "grows", "allocated by");
    for (size_t i = 1; i < shown; i++) {
        const struct finding *finding = members->findings.items[i];
        add_row(page, &table, PLAIN, kind_names[finding->kind],
                is_handle(finding->resource) ? number_text(arena, (double)pile_height(finding))
                                             : size_text(arena, pile_height(finding)),
                finding_rate(arena, finding),
                arena_printf(arena, "%s%s", call_text(arena, &finding->trace),
                             callers_text(arena, &finding->trace, 1)));
    }
    new_paragraph(page);
    put_table(page, &table);
    put_rest(page, count - shown, "stack");
}

/* The leader in full, and the rest a line each. */
static void put_group(struct page *page, uint32_t number, const struct finding_list *members,
                      bool with_forecast)
{
    const struct growth_group *group = &page->report->trends.groups.items[number - 1];
    const struct finding *leader = members->findings.items[0];
    new_paragraph(page);
    put(page, leader->failing ? BAD : DOUBTFUL, "%zu stacks grow together",
        members->findings.count);
    put_line(page, STRONG, " by %s%s%s",
             rate_text(page->arena, leader->resource, group->count, group->bytes, group->unit),
             !group->site            ? ""
             : leader->growth->leads ? ", led by "
                                     : ", under ",
             group->site ? site_text(page->arena, group->site) : "");
    bool each_in_full = page->verbose || leader->blocks.count;
    page->margin += 2;
    for (size_t i = 0; i < (each_in_full ? members->findings.count : 1); i++)
        put_finding(page, members->findings.items[i], with_forecast && i == 0);
    page->margin -= 2;
    if (!each_in_full)
        put_group_rows(page, members);
}

static void put_briefs(struct page *page, const struct finding_list *list, size_t most)
{
    struct arena *arena = page->arena;
    size_t count = list->findings.count, shown = page_limit(page, count, most);
    for (size_t i = 0; i < shown; i++) {
        const struct finding *finding = list->findings.items[i];
        put(page, PLAIN, "  %s: %s", kind_names[finding->kind], finding_headline(arena, finding));
        if (!is_misuse(finding->kind))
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

static void put_live(struct page *page, const struct shelves *shelves)
{
    struct table table = {.alignment = "rll"};
    size_t count = shelves->live.findings.count, shown = page_limit(page, count, MOST_BRIEFS);
    for (size_t i = 0; i < shown; i++) {
        const struct finding *live = shelves->live.findings.items[i];
        add_holder(page, &table,
                   &(struct holder){live->trace, live->resource, live->device, live->pool,
                                    live->count, live->bytes});
    }
    new_paragraph(page);
    put_line(page, STRONG, "live: %s", tally_text(page->arena, &shelves->live_total));
    put_table(page, &table);
    put_rest(page, count - shown, "stack");
}

static void put_shelves(struct page *page, const struct shelves *shelves)
{
    if (shelves->overflow.findings.count) {
        new_paragraph(page);
        put_line(page, STRONG, "smaller findings:");
        put_briefs(page, &shelves->overflow, MOST_BRIEFS);
    }
    if (shelves->live.findings.count)
        put_live(page, shelves);
    if (shelves->accepted.findings.count) {
        new_paragraph(page);
        put_line(page, STRONG, "accepted:");
        put_briefs(page, &shelves->accepted, MOST_OTHERS_IN_FULL);
    }
    if (shelves->retained.findings) {
        new_paragraph(page);
        put(page, STRONG, "retained:");
        put(page, PLAIN, " %s, kept by design", tally_text(page->arena, &shelves->retained));
        put_line(page, FAINT, " (--verbose says why)");
        put_segments(page, shelves);
    }
}

static void set_aside(struct page *page, struct shelves *shelves, const struct finding *finding)
{
    if (finding->kind == KIND_LIVE) {
        tally_add(&shelves->live_total, finding);
        shelve(page, &shelves->live, finding);
    } else if (finding->kind == KIND_RETAINED) {
        tally_add(&shelves->retained, finding);
        if (finding->is_segment)
            shelve(page, &shelves->segments, finding);
    } else {
        shelve(page, &shelves->accepted, finding);
    }
}

static struct finding_list *gather_groups(struct page *page)
{
    struct finding_list *groups =
        arena_alloc(page->arena, page->report->trends.groups.count + 1, sizeof *groups);
    EACH (finding, page->report->findings)
        if (group_of(finding) && finding->growth->leads)
            shelve(page, &groups[group_of(finding)], finding);
    EACH (finding, page->report->findings)
        if (group_of(finding) && !finding->growth->leads)
            shelve(page, &groups[group_of(finding)], finding);
    return groups;
}

bool put_findings(struct page *page)
{
    const struct report *report = page->report;
    const struct finding_list *groups = gather_groups(page);
    struct shelves shelves = {0};
    size_t failing_shown = 0, others_shown = 0;
    uint64_t forecast_devices = 0; /* a forecast is the device's, so it is given once */
    EACH (finding, report->findings) {
        bool asked_for = page->verbose || finding->blocks.count;
        bool is_routine =
            !deserves_attention(finding) || (!concerns_ci(finding) && !finding->growth);
        if (is_routine && !asked_for && !report->selection) {
            set_aside(page, &shelves, finding);
            continue;
        }
        const struct finding_list *group = &groups[group_of(finding)];
        if (group->findings.count > 1 && group->findings.items[0] != finding)
            continue;
        size_t *shown = finding->failing || report->selection ? &failing_shown : &others_shown;
        size_t most = shown == &failing_shown ? MOST_FAILING_IN_FULL : MOST_OTHERS_IN_FULL;
        if (!asked_for && group->findings.count < 2 && *shown >= most) {
            shelve(page, &shelves.overflow, finding);
            continue;
        }
        ++*shown;
        uint64_t device_bit = UINT64_C(1) << ((unsigned)finding->device % 64);
        bool with_forecast = !(forecast_devices & device_bit);
        if (*forecast_text(page->arena, report, finding))
            forecast_devices |= device_bit;
        if (group->findings.count > 1)
            put_group(page, group_of(finding), group, with_forecast);
        else
            put_finding(page, finding, with_forecast);
    }
    put_shelves(page, &shelves);
    return failing_shown || others_shown || shelves.live.findings.count;
}
