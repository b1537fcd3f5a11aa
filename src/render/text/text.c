/* The text report: what changed, the findings, the processes, and last the verdict. */
#include "render/formats.h"

#include "common/text.h"
#include "common/units.h"
#include "render/buffer.h"
#include "render/text/sections.h"
#include "render/wording/phrase.h"
#include "render/wording/summary.h"
#include "render/wording/verdict.h"

#include <math.h>
#include <string.h>

enum {
    MOST_CHANGES = 20,
    MOST_CHANGES_ALONE = 100,
    MOST_NOTICES = 12
};

static void put_heading(struct page *page)
{
    const struct report *report = page->report;
    const struct process *process = report->processes.items;
    if (report->processes.count == 1 && (process->dump_number || process->ended == ENDED_RUNNING)) {
        put(page, STRONG, "cumemtrace: ");
        if (process->dump_number)
            put(page, STRONG, "dump %u of ", process->dump_number);
        put_line(page, STRONG, "pid %d after %s: %s live on the GPU", process->pid,
                 format_duration(process->duration).text, format_size(process->live_bytes).text);
    }
}

static void put_selection(struct page *page)
{
    const struct report *report = page->report;
    if (!report->selection || (report->comparison && !report->findings.count))
        return;
    new_paragraph(page);
    put_line(page, STRONG, "unfreed blocks %s:%s", report->selection,
             report->findings.count ? "" : " none");
}

static const char *count_change_text(struct arena *arena, double count, const char *noun)
{
    return arena_printf(arena, "%c%s", count < 0 ? '-' : '+', counted(arena, fabs(count), noun));
}

static void put_comparison(struct page *page, const struct comparison *comparison, size_t most)
{
    struct arena *arena = page->arena;
    struct table table = {.alignment = "rrll"};
    size_t count = comparison->changes.count, shown = page_limit(page, count, most);
    for (size_t i = 0; i < shown; i++) {
        const struct change *change = &comparison->changes.items[i];
        double items = (double)change->count_after - (double)change->count_before;
        double bytes = (double)change->bytes_after - (double)change->bytes_before;
        bool sized = !is_handle(change->resource);
        add_row(page, &table, PLAIN, sized ? change_text(arena, bytes) : "",
                count_change_text(arena, items, item_noun(change->resource)),
                sized ? arena_printf(arena, "%s to %s", format_size(change->bytes_before).text,
                                     format_size(change->bytes_after).text)
                      : "",
                arena_printf(arena, "%s%s", call_text(arena, &change->trace),
                             callers_text(arena, &change->trace, 1)));
    }
    new_paragraph(page);
    put_line(page, STRONG, "changed from %s to %s:%s", or_else(comparison->before, "before"),
             or_else(comparison->after, "after"), count ? "" : " nothing");
    put_table(page, &table);
    put_rest(page, count - shown, "stack");
    if (comparison->peak)
        put_peak_change(page, comparison->peak);
}

static void put_suppressions(struct page *page, bool used)
{
    struct arena *arena = page->arena;
    struct table table = {.alignment = "lllrl"};
    EACH (use, page->report->suppressions)
        if ((use->findings || use->exceeded) == used)
            add_row(page, &table, PLAIN,
                    arena_printf(arena, "%s:%u", or_else(use->file, "?"), use->line), use->text,
                    used ? counted(arena, (double)use->findings, "finding") : "",
                    used ? size_text(arena, use->bytes) : "",
                    use->exceeded ? "over its limit, so not applied" : "");
    if (!table.rows.count)
        return;
    new_paragraph(page);
    put_line(page, STRONG, used ? "suppressions used:" : "suppressions that matched nothing:");
    put_table(page, &table);
}

static void put_fixed(struct page *page)
{
    if (!page->report->fixed.count)
        return;
    new_paragraph(page);
    put(page, GOOD, "fixed since the baseline");
    put_line(page, PLAIN, " (--update-baseline drops them):");
    EACH (fixed, page->report->fixed)
        put_line(page, PLAIN, "  %s  %s", or_else(fixed->fingerprint, ""),
                 or_else(fixed->description, ""));
}

static void put_notices(struct page *page, const struct notice *in_verdict)
{
    size_t count = page->report->notices.count - (in_verdict != NULL),
           left = page_limit(page, count, MOST_NOTICES);
    new_paragraph(page);
    for (int blocking = 1; blocking >= 0; blocking--)
        EACH (notice, page->report->notices) {
            if (notice->blocking != blocking || notice == in_verdict || !left)
                continue;
            put(page, blocking ? DOUBTFUL : STRONG, blocking ? "incomplete:" : "note:");
            put_line(page, PLAIN, " %s", or_else(notice->message, ""));
            left--;
            count--;
        }
    put_rest(page, count, "notice");
}

/* The recording, or the folder of several. */
static const char *recordings_text(struct arena *arena, const struct report *report)
{
    const char *first = NULL;
    int folder = 0;
    size_t count = 0;
    EACH (process, report->processes) {
        const char *path = process->recording;
        if (!path)
            continue;
        if (!count++) {
            first = path;
            folder = (int)(base_name(path) - path);
        }
        if (base_name(path) - path != folder || strncmp(path, first, (size_t)folder) != 0)
            return "";
    }
    if (count > 1)
        return arena_printf(arena, " Recordings: %.*s", folder ? folder : 1, folder ? first : ".");
    return count ? arena_printf(arena, " Recording: %s", first) : "";
}

static void put_verdict(struct page *page)
{
    static const enum style styles[] = {GOOD, BAD, DOUBTFUL};
    const struct report *report = page->report;
    new_paragraph(page);
    put(page, styles[report->verdict], "cumemtrace: %s:", verdict_word(report));
    put(page, PLAIN, " %s", verdict_text(page->arena, report));
    put_line(page, FAINT, "%s", recordings_text(page->arena, report));
}

static void put_net_change(struct page *page, const struct comparison *comparison)
{
    double bytes = 0, blocks = 0, handles = 0;
    EACH (change, comparison->changes) {
        *(is_handle(change->resource) ? &handles : &blocks) +=
            (double)change->count_after - (double)change->count_before;
        if (resource_classes[change->resource] != CLASS_BORROWED)
            bytes += (double)change->bytes_after - (double)change->bytes_before;
    }
    struct arena *arena = page->arena;
    new_paragraph(page);
    put(page, STRONG, "cumemtrace: %s, %s", bytes == 0 ? "+0 B" : change_text(arena, bytes),
        count_change_text(arena, blocks, "block"));
    if (handles != 0)
        put(page, STRONG, ", %s", count_change_text(arena, handles, "handle"));
    put(page, PLAIN, " from %s to %s.", or_else(comparison->before, "before"),
        or_else(comparison->after, "after"));
    const struct peak_comparison *peak = comparison->peak;
    if (peak)
        put(page, STRONG, " Peak %s.",
            change_text(arena, (double)peak->bytes_after - (double)peak->bytes_before));
    put_line(page, PLAIN, "%s", page->report->simulated ? " GPU simulated." : "");
}

static void put_changes(struct page *page, const struct comparison *comparison)
{
    put_comparison(page, comparison, MOST_CHANGES_ALONE);
    put_selection(page);
    if (page->report->selection)
        put_findings(page);
    put_notices(page, NULL);
    put_net_change(page, comparison);
}

static void put_report(struct page *page)
{
    put_heading(page);
    if (page->report->comparison)
        put_comparison(page, page->report->comparison, MOST_CHANGES);
    put_selection(page);
    bool details = put_findings(page) || page->verbose;
    put_processes(page, details);
    put_suppressions(page, true);
    put_suppressions(page, false);
    put_fixed(page);
    put_notices(page, deciding_notice(page->report));
    put_verdict(page);
}

void render_text(FILE *out, const struct report *report, const struct render_settings *settings)
{
    struct arena arena = {0};
    struct page page = {.out = out,
                        .report = report,
                        .arena = &arena,
                        .color = settings->color,
                        .verbose = settings->verbose};
    if (settings->changes_only && report->comparison)
        put_changes(&page, report->comparison);
    else
        put_report(&page);
    arena_free(&arena);
}

const char *finding_as_text(struct arena *arena, const struct report *report,
                            const struct finding *finding)
{
    struct buffer buffer;
    struct page page = {.out = buffer_open(&buffer), .report = report, .arena = arena};
    put_finding(&page, finding, true);
    return buffer_close(&buffer, arena);
}
