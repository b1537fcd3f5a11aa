#include "cli/commands/top_view.h"

#include "common/clock.h"
#include "render/text/page.h"
#include "render/wording/phrase.h"
#include "render/wording/summary.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    SITES_PRINTED = 10,
    FRAME_ROWS = 11, /* titles, headings and blank lines */
    FEWEST_ROWS = 3,
    SPARKLINE_WIDTH = 8
};

/* The findings of one call, whoever its callers are. */
struct top_site {
    const char *name;
    enum resource resource;
    struct top_amount live;
    double change;                 /* in bytes since the first look */
    double rise_count, rise_bytes; /* per iteration */
    const struct growth *growth;
    int pid; /* 0 for several */
};

struct top_sites {
    struct top_site *items;
    size_t count;
};

static int by_name(const void *left, const void *right)
{
    const struct top_site *a = left, *b = right;
    return a->resource != b->resource ? (int)a->resource - (int)b->resource
                                      : strcmp(a->name, b->name);
}

static int largest_first(const void *left, const void *right)
{
    const struct top_site *a = left, *b = right;
    if (a->live.bytes != b->live.bytes)
        return a->live.bytes > b->live.bytes ? -1 : 1;
    return COMPARE(b->live.count, a->live.count) ?: by_name(a, b);
}

static int fastest_first(const void *left, const void *right)
{
    const struct top_site *a = left, *b = right;
    if (a->rise_bytes != b->rise_bytes)
        return a->rise_bytes > b->rise_bytes ? -1 : 1;
    return COMPARE(b->change, a->change) ?: largest_first(a, b);
}

static void sort_sites(struct top_sites sites, int (*order)(const void *, const void *))
{
    if (sites.count)
        qsort(sites.items, sites.count, sizeof *sites.items, order);
}

/* An analysis shares equal frames and texts, so their addresses name a site. */
static struct top_site *site_of(struct top_view *view, const struct trace *trace,
                                enum resource resource, int pid)
{
    struct map *map = &view->sites_by_call;
    const uintptr_t key[] = {(uintptr_t)trace->site, (uintptr_t)trace->call, resource};
    bool is_new;
    struct top_site *site = MAP_AT(map, key, struct top_site, &is_new);
    if (is_new) {
        *site = (struct top_site){
            .name = call_text(&map->arena, trace), .resource = resource, .pid = pid};
        *ARENA_PUSH(&map->arena, view->sites) = site;
    }
    return site;
}

struct top_amount *top_view_amount(struct top_view *view, const struct trace *trace,
                                   enum resource resource, int pid)
{
    return &site_of(view, trace, resource, pid)->live;
}

static void absorb(struct top_site *site, const struct top_site *more)
{
    site->live.count += more->live.count;
    site->live.bytes += more->live.bytes;
    site->pid = site->pid == more->pid ? site->pid : 0;
    site->growth = site->growth ? site->growth : more->growth;
    if (more->growth &&
        strcmp(or_else(site->growth->unit, ""), or_else(more->growth->unit, "")) == 0) {
        site->rise_count += more->rise_count;
        site->rise_bytes += more->rise_bytes;
    }
}

void top_view_take(struct top_view *view, const struct report *report)
{
    map_free(&view->sites_by_call);
    view->sites.count = 0;
    view->report = report;
    EACH (finding, report->findings) {
        if (!kind_has(finding->kind, HOLDS_MEMORY))
            continue;
        const struct growth *growth = finding->growth;
        const struct share *only = finding->shares.count == 1 ? finding->shares.items : NULL;
        struct top_site more = {.live = {finding->count, finding->bytes},
                                .rise_count = growth ? growth->count : 0,
                                .rise_bytes = growth ? growth->bytes : 0,
                                .growth = growth,
                                .pid = only ? report->processes.items[only->process].pid : 0};
        absorb(site_of(view, &finding->trace, finding->resource, more.pid), &more);
    }
}

/* A copy that is sorted by name. One line can be several sites, as when it is in two binaries. */
static struct top_sites gather_sites(const struct top_view *view, struct arena *arena)
{
    struct top_sites sites = {0};
    EACH (site, view->sites)
        if ((*site)->live.count || (*site)->growth)
            *ARENA_PUSH(arena, sites) = **site;
    sort_sites(sites, by_name);
    size_t kept = 0;
    EACH (site, sites)
        if (kept && by_name(&sites.items[kept - 1], site) == 0)
            absorb(&sites.items[kept - 1], site);
        else
            sites.items[kept++] = *site;
    sites.count = kept;
    return sites;
}

static void measure_changes(struct top_view *view, struct top_sites sites)
{
    if (!view->first_time) {
        view->first_time = clock_ns(CLOCK_MONOTONIC);
        EACH (site, sites)
            *ARENA_PUSH(&view->arena, view->first_sites) =
                (struct top_site){.name = arena_strdup(&view->arena, site->name),
                                  .resource = site->resource,
                                  .live = site->live};
    }
    EACH (site, sites) {
        const struct top_site *first = view->first_sites.count
                                           ? bsearch(site, view->first_sites.items,
                                                     view->first_sites.count, sizeof *site, by_name)
                                           : NULL;
        site->change = (double)site->live.bytes - (first ? (double)first->live.bytes : 0);
    }
}

static const char *latest_mark(const struct process *process)
{
    EACH (series, process->history.series)
        if (series->headline && series->rows.count)
            return series->rows.items[series->rows.count - 1].label;
    return "-";
}

static const char *time_left(struct arena *arena, const struct process *process)
{
    const struct forecast *soonest = process->history.forecasts.items;
    EACH (forecast, process->history.forecasts)
        soonest = forecast->iterations_left < soonest->iterations_left ? forecast : soonest;
    return process->history.forecasts.count
               ? counted(arena, (double)(uint64_t)soonest->iterations_left,
                         or_else(soonest->unit, "iteration"))
               : "-";
}

/* Without the program's folder, which would fill the line. */
static const char *short_command(const struct process *process)
{
    const char *command = or_else(process->command, "");
    const char *slash = memrchr(command, '/', strcspn(command, " "));
    return slash ? slash + 1 : command;
}

static void put_processes(struct page *page, size_t most)
{
    struct arena *arena = page->arena;
    struct table table = {.alignment = "rrrrrlll"};
    bool ranked = false;
    EACH (process, page->report->processes)
        ranked |= process->rank >= 0;
    add_row(page, &table, STRONG, "pid", ranked ? "rank" : "", "live", "peak", "age", "mark",
            "GPU full in", "command");
    EACH (process, page->report->processes)
        if (table.rows.count <= most)
            add_row(page, &table, PLAIN, arena_printf(arena, "%d", process->pid),
                    process->rank < 0 ? "" : arena_printf(arena, "%d", process->rank),
                    size_text(arena, process->live_bytes), size_text(arena, process->peak_bytes),
                    arena_strdup(arena, format_duration(process->duration).text),
                    latest_mark(process), time_left(arena, process), short_command(process));
    new_paragraph(page);
    put_table(page, &table);
}

static const char *owner_cell(const struct page *page, const struct top_site *site)
{
    if (page->report->processes.count == 1)
        return "";
    return !site ? "pid" : site->pid ? arena_printf(page->arena, "%d", site->pid) : "several";
}

static const char *change_cell(const struct top_view *view, struct arena *arena,
                               const struct top_site *site)
{
    return !view->rows ? "" : site ? change_text(arena, site->change) : "change";
}

static void put_section(struct page *page, const char *title, const struct table *table,
                        const char *if_empty)
{
    new_paragraph(page);
    put_line(page, ACCENT, "%s", title);
    if (table->rows.count > 1)
        put_table(page, table);
    else
        put_line(page, FAINT, "  %s", if_empty);
}

static void put_growing(const struct top_view *view, struct page *page, struct top_sites sites,
                        size_t most)
{
    struct arena *arena = page->arena;
    struct table table = {.alignment = "llrrl"};
    add_row(page, &table, STRONG, "rate", "", change_cell(view, arena, NULL),
            owner_cell(page, NULL), "site");
    sort_sites(sites, fastest_first);
    EACH (site, sites) {
        const struct growth *growth = site->growth;
        if ((!growth && site->change <= 0) || table.rows.count > most)
            continue;
        add_row(page, &table, growth ? DOUBTFUL : PLAIN,
                growth ? rate_text(arena, site->resource, site->rise_count, site->rise_bytes,
                                   growth->unit)
                       : "not steady",
                growth ? sparkline(arena, growth->floor.items, growth->floor.count, SPARKLINE_WIDTH)
                       : "",
                change_cell(view, arena, site), owner_cell(page, site), site->name);
    }
    const struct growth_summary *summary = &page->report->growth;
    put_section(page, "Fastest-growing sites", &table,
                summary->judged
                    ? "none"
                    : joined(arena, "not judged yet", ": ", or_else(summary->why_not, "")));
}

static void put_largest(const struct top_view *view, struct page *page, struct top_sites sites,
                        size_t most)
{
    struct arena *arena = page->arena;
    struct table table = {.alignment = "rrlrrl"};
    add_row(page, &table, STRONG, "live", "count", "of", change_cell(view, arena, NULL),
            owner_cell(page, NULL), "site");
    sort_sites(sites, largest_first);
    EACH (site, sites)
        if (site->live.count && table.rows.count <= most)
            add_row(page, &table, PLAIN,
                    is_handle(site->resource) ? "-" : size_text(arena, site->live.bytes),
                    arena_printf(arena, "%" PRIu64, site->live.count),
                    resource_names[site->resource], change_cell(view, arena, site),
                    owner_cell(page, site), site->name);
    put_section(page, "Largest sites", &table, "nothing is live");
}

static void put_title(const struct top_view *view, struct page *page)
{
    const struct report *report = page->report;
    uint64_t live = 0;
    size_t misuses = 0;
    EACH (process, report->processes)
        live += process->live_bytes;
    EACH (finding, report->findings)
        misuses += kind_has(finding->kind, IS_BAD_CALL);
    put(page, STRONG, "cumemtrace top: %zu traced %s, %s live%s.", report->processes.count,
        report->processes.count == 1 ? "process" : "processes", size_text(page->arena, live),
        report->simulated ? " (simulated)" : "");
    if (misuses)
        put(page, BAD, " Bad calls: %zu; see report --pid.", misuses);
    if (view->rows)
        put(page, FAINT, " Changes over %s. q quits.",
            format_duration(clock_ns(CLOCK_MONOTONIC) - view->first_time).text);
    end_line(page);
    EACH (notice, report->notices)
        if (notice->kind == NOTICE_INCOMPLETE)
            put_line(page, DOUBTFUL, "%s", notice->message);
}

void top_view_write(struct top_view *view, FILE *out)
{
    const struct report *report = view->report;
    struct arena arena = {0};
    struct page page = {.out = out, .report = report, .arena = &arena, .color = view->color};
    if (report->processes.count) {
        size_t processes = report->processes.count;
        size_t most = view->verbose ? SIZE_MAX : SITES_PRINTED;
        if (view->rows) {
            size_t room = MAX(view->rows, FRAME_ROWS + 3 * FEWEST_ROWS) - FRAME_ROWS;
            processes = MIN(processes, room / 3);
            most = (room - processes) / 2;
        }
        struct top_sites sites = gather_sites(view, &arena);
        measure_changes(view, sites);
        put_title(view, &page);
        put_processes(&page, processes);
        put_growing(view, &page, sites, most);
        put_largest(view, &page, sites, most);
    } else {
        put_line(&page, PLAIN, "cumemtrace top: no traced process is using CUDA.%s",
                 view->rows ? " q quits." : "");
    }
    arena_free(&arena);
}

void top_view_close(struct top_view *view)
{
    map_free(&view->sites_by_call);
    arena_free(&view->arena);
}
