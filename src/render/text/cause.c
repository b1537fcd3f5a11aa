/* The findings of one cause as one entry: its total, its rate, and the user's lines that made it.
 */
#include "render/text/sections.h"

#include "common/text.h"
#include "render/wording/holders.h"
#include "render/wording/phrase.h"
#include "render/wording/summary.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_ROWS = 8,
    MOST_SCRIPT_ROWS = 3, /* A script's cause leaves room for what holds it. */
};

/* Findings whose stacks differ only inside libraries. */
struct row {
    const struct finding *first;
    uint64_t height;
    double rate;
};

typedef LIST(struct row) rows;

static const struct frame *next_of_mine(const struct trace *trace, size_t *at)
{
    while (*at < trace->stack.count)
        if (trace->stack.items[(*at)++]->mine)
            return trace->stack.items[*at - 1];
    return NULL;
}

static int order_texts(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) : COMPARE(a != NULL, b != NULL);
}

/* Frames are equal in this order if they are the same place. */
static int order_places(const struct frame *a, const struct frame *b)
{
    if (!a || !b || a == b)
        return COMPARE(a != NULL, b != NULL);
    int order = COMPARE(a->line, b->line)
                    ?: order_texts(a->file, b->file) ?: order_texts(a->function, b->function);
    if (order || a->file)
        return order;
    return COMPARE(a->offset, b->offset) ?: order_texts(a->module, b->module);
}

/* Findings are equal in this order if they share a row. */
static int order_rows(const struct finding *a, const struct finding *b)
{
    int order = COMPARE(a->resource, b->resource) ?: order_places(a->trace.site, b->trace.site);
    for (size_t i = 0, j = 0; !order && (i < a->trace.stack.count || j < b->trace.stack.count);)
        order = order_places(next_of_mine(&a->trace, &i), next_of_mine(&b->trace, &j));
    return order;
}

struct member {
    const struct finding *finding;
    size_t place; /* in the cause */
};

static int by_row(const void *left, const void *right)
{
    const struct member *a = left, *b = right;
    return order_rows(a->finding, b->finding) ?: COMPARE(a->place, b->place);
}

static int highest_first(const void *left, const void *right)
{
    const struct row *a = left, *b = right;
    return COMPARE(is_handle(a->first->resource), is_handle(b->first->resource))
               ?: COMPARE(b->height, a->height) ?: COMPARE(a->first, b->first);
}

static rows rows_of(struct arena *arena, const struct cause_summary *cause)
{
    LIST(struct member) members = {0};
    for (size_t i = 0; i < cause->findings.count; i++)
        *ARENA_PUSH(arena, members) = (struct member){cause->findings.items[i], i};
    qsort(members.items, members.count, sizeof *members.items, by_row);
    rows all = {0};
    struct row *row = NULL;
    EACH (member, members) {
        const struct finding *finding = member->finding;
        if (finding->resource == RESOURCE_ADDRESS_RANGE && cause->resource != finding->resource)
            continue; /* The memory that is mapped there has a row. */
        if (!row || order_rows(row->first, finding) != 0) {
            row = ARENA_PUSH(arena, all);
            row->first = finding;
        }
        row->height += pile_height(finding);
        row->rate += is_handle(finding->resource) ? 0 : finding->growth->bytes;
    }
    qsort(all.items, all.count, sizeof *all.items, highest_first);
    return all;
}

static void put_rows(struct page *page, const struct cause_summary *cause)
{
    struct arena *arena = page->arena;
    struct table table = {.alignment = "lrrl", .ends_in_source = true};
    rows all = rows_of(arena, cause);
    const struct frame *lead = cause->largest->trace.site;
    size_t most = lead && lead->python ? MOST_SCRIPT_ROWS : MOST_ROWS;
    while (page->failure && most > 1 && !has_room(page, most + 1))
        most--;
    size_t shown = page_limit(page, all.count, most);
    for (size_t i = 0; i < shown; i++) {
        const struct row *row = &all.items[i];
        const struct frame *site = row->first->trace.site;
        const struct trace *rivals[MOST_ROWS + 1];
        size_t count = 0;
        for (size_t j = 0; j < shown; j++)
            if (all.items[j].first->resource == row->first->resource)
                rivals[count++] = &all.items[j].first->trace;
        const char *difference = difference_text(arena, &row->first->trace, rivals, count);
        const char *place = *difference || (site && site->python) ? place_text(arena, site)
                                                                  : site_text(arena, site);
        add_row(page, &table, PLAIN, i ? "" : "made at ",
                all.count > 1 ? pile_text(arena, row->first->resource, row->height) : "",
                row->rate > 0 && all.count > 1 ? change_text(arena, row->rate) : "",
                *difference ? joined(arena, place, "", difference)
                            : joined(arena, place, "   ", site ? or_else(site->source, "") : ""));
    }
    put_table(page, &table);
    put_rest(page, all.count - shown, "line");
}

const char *put_holders(struct page *page, const struct finding *const *findings, size_t count)
{
    const char *hint = NULL;
    struct table table = {.alignment = "ll", .ends_in_source = true};
    holder_row_list all = holder_rows(page->arena, findings, count);
    EACH (row, all) {
        if (same_text(row->label, "hint"))
            hint = row->text;
        else
            add_row(page, &table, row->frame ? STRONG : PLAIN,
                    arena_printf(page->arena, "%-8s", row->label), row->text);
    }
    put_table(page, &table);
    return hint;
}

/* The frame that a cause's stacks have in common may be a wrapper that the site calls. */
static bool is_caller(const struct trace *trace, const struct frame *frame)
{
    for (size_t i = site_depth(trace) + 1; i < trace->stack.count; i++)
        if (same_place(trace->stack.items[i], frame))
            return !same_place(frame, trace->site);
    return false;
}

void put_cause(struct page *page, const struct cause_summary *cause, bool with_forecast)
{
    struct arena *arena = page->arena;
    const struct finding *largest = cause->largest;
    const char *pile =
        arena_printf(arena, "%s %s", pile_text(arena, cause->resource, cause->height),
                     largest->kind == KIND_LEAK ? "never freed" : "piled up");
    new_paragraph(page);
    put(page, largest->failing ? BAD : DOUBTFUL, "%s:", kind_names[largest->kind]);
    put_line(page, STRONG, " %s", joined(arena, pile, ", ", cause_rate_text(arena, cause)));
    if (page->verbose || largest->blocks.count) {
        page->margin += 2;
        EACH (finding, cause->findings)
            put_finding(page, *finding, with_forecast && *finding == largest);
        page->margin -= 2;
        return;
    }
    const char *owners = owners_text(arena, page->report, largest);
    if (*owners && !page->failure)
        put_line(page, PLAIN, "  %s", owners);
    put_rise(page, largest, with_forecast && !page->failure);
    const char *hint = put_holders(page, cause->findings.items, cause->findings.count);
    put_rows(page, cause);
    uint32_t group = largest->growth->group;
    const struct frame *caller = group ? page->report->growth.groups.items[group - 1].site : NULL;
    if (caller && !caller->python && is_caller(&largest->trace, caller) && !page->failure)
        put_line(page, PLAIN, "  called by %s", site_text(arena, caller));
    put_remarks(page, largest, page->failure ? NULL : hint);
    page->failure = NULL;
}
