/* One finding in full. */
#include "render/text/sections.h"

#include "common/units.h"
#include "render/escape.h"
#include "render/wording/phrase.h"
#include "render/wording/summary.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum {
    MOST_CALLERS = 8,
    MOST_CALLERS_IN_LINE = 3,
    LONGEST_SOURCE = 160,
    LONGEST_ALIGNED_NAME = 40,
    SPARKLINE_WIDTH = 16
};

static void put_source(struct page *page, const struct frame *frame, int indent)
{
    if (!frame || !frame->source)
        return;
    const char *text = frame->source + strspn(frame->source, " \t");
    size_t length = strnlen(text, LONGEST_SOURCE);
    while (length && ((unsigned char)text[length] & 0xC0) == 0x80)
        length--;
    put(page, FAINT, "%*s%u | ", indent, "", frame->line);
    put_line(page, ACCENT, "%.*s%s", (int)length, text, text[length] ? "..." : "");
}

static int name_width(struct page *page, const struct frame *frame)
{
    return (int)text_width(printable(page->arena, or_else(frame->function, "?")));
}

static void put_frame(struct page *page, const struct frame *frame, int width, bool is_site)
{
    enum style style = is_site ? STRONG : frame->mine ? PLAIN : FAINT;
    const char *place = page->verbose && frame->file
                            ? arena_printf(page->arena, "%s:%u", frame->file, frame->line)
                            : place_text(page->arena, frame);
    put_line(page, style, "    %s%*s  %s%s", or_else(frame->function, "?"),
             MAX(width - name_width(page, frame), 0), "", place,
             page->verbose && frame->inlined ? " (inlined)" : "");
}

static void put_folded(struct page *page, size_t count)
{
    if (count)
        put_line(page, FAINT, "    ... %s", counted(page->arena, (double)count, "library frame"));
}

/* A recursion would crowd out the callers that started it. One repeat is as short as its fold. */
static size_t repeats_after(const struct frame *const *frames, size_t at, size_t end)
{
    size_t count = 0;
    while (at + count + 1 < end && same_place(frames[at], frames[at + count + 1]))
        count++;
    return count > 1 ? count : 0;
}

/* The user's callers of the site. Where the stack has none of the user's, the nearest of any. */
static void put_callers(struct page *page, const struct trace *trace)
{
    const struct frame *const *frames = trace->stack.items;
    size_t first = page->verbose ? 0 : site_depth(trace) + 1, end = trace->stack.count;
    bool any_mine = false;
    EACH (frame, trace->stack)
        any_mine |= (*frame)->mine;
    bool fold = any_mine && !page->verbose;
    while (fold && end > first && !frames[end - 1]->mine)
        end--;
    int width = 0;
    for (size_t i = first; i < end; i++)
        if ((frames[i]->mine || !fold) && name_width(page, frames[i]) <= LONGEST_ALIGNED_NAME)
            width = MAX(width, name_width(page, frames[i]));

    size_t left = page->verbose                      ? end
                  : any_mine && !page->is_of_failure ? MOST_CALLERS
                                                     : MOST_CALLERS_IN_LINE;
    size_t i = first, folded = 0;
    for (; i < end && left; i++) {
        if (fold && !frames[i]->mine) {
            folded++;
            continue;
        }
        put_folded(page, folded);
        put_frame(page, frames[i], width, page->verbose && i == site_depth(trace));
        folded = 0;
        left--;
        size_t repeats = page->verbose ? 0 : repeats_after(frames, i, end);
        if (repeats)
            put_line(page, FAINT, "    ... and %zu more times", repeats);
        i += repeats;
    }
    if (i < end)
        put_line(page, FAINT, "    ... %s", counted(page->arena, (double)(end - i), "more frame"));
    else if (trace->truncated)
        put_line(page, FAINT, "    ... deeper frames were not kept (--depth)");
}

static void put_trace(struct page *page, const char *label, const struct trace *trace)
{
    put(page, PLAIN, "  %s%s%sat ", label, or_else(trace->call, ""), trace->call ? " " : "");
    put_line(page, STRONG, "%s", site_text(page->arena, trace->site));
    put_source(page, trace->site, 6);
    put_callers(page, trace);
}

static void put_library_stacks(struct page *page, const struct trace *trace)
{
    EACH (inside, trace->inside) {
        put_line(page, FAINT, "  inside %s:", or_else(trace->call, "the library"));
        EACH (frame, inside->stack)
            put_frame(page, *frame, 0, false);
    }
}

static void put_history(struct page *page, const struct finding *finding, size_t first)
{
    const struct history_entry *entries = finding->history.items;
    int width = 0;
    bool threads = false;
    for (size_t i = first; i < finding->history.count; i++) {
        width = MAX(width, (int)strlen(event_label(&entries[i])));
        threads |= entries[i].thread && entries->thread && entries[i].thread != entries->thread;
    }
    for (size_t i = first; i < finding->history.count; i++) {
        const struct trace *trace = &entries[i].trace;
        if (!trace->site) {
            put_line(page, PLAIN, "  %s", event_label(&entries[i]));
            continue;
        }
        put(page, PLAIN, "  %-*s  ", width, event_label(&entries[i]));
        put(page, STRONG, "%s", site_text(page->arena, trace->site));
        if (!page->verbose)
            put(page, PLAIN, "%s", callers_text(page->arena, trace, MOST_CALLERS_IN_LINE));
        if (threads)
            put(page, FAINT, " (thread %u)", entries[i].thread);
        end_line(page);
        if (i == first || !same_place(trace->site, entries[i - 1].trace.site))
            put_source(page, trace->site, width + 6);
        if (page->verbose)
            put_callers(page, trace);
    }
}

static void put_calls(struct page *page, const struct finding *finding)
{
    if (!kind_has(finding->kind, IS_BAD_CALL)) {
        bool starts_with_alloc =
            finding->history.count && finding->history.items->event == HISTORY_ALLOC;
        put_trace(page, "", &finding->trace);
        put_history(page, finding, starts_with_alloc);
        if (finding->return_trip)
            put_trace(page, "and back: ", finding->return_trip);
        return;
    }
    bool in_history = false;
    EACH (entry, finding->history)
        in_history |=
            entry->event == HISTORY_FREE && same_place(entry->trace.site, finding->trace.site);
    if (!in_history || finding->history.count > 1)
        put_history(page, finding, 0);
    if ((!in_history || finding->history.count == 1) && !is_blamed_on_alloc(finding))
        put_trace(page, "", &finding->trace);
}

static const char *bars_text(struct arena *arena, const struct growth *growth)
{
    return growth->floor.count < 2
               ? ""
               : sparkline(arena, growth->floor.items, growth->floor.count, SPARKLINE_WIDTH);
}

static void put_forecast(struct page *page, const struct finding *finding, bool with_forecast)
{
    const char *forecast = forecast_text(page->arena, page->report, finding);
    if (with_forecast && *forecast)
        put_line(page, DOUBTFUL, "  %s", forecast);
}

void put_rise(struct page *page, const struct finding *finding, bool with_forecast)
{
    const struct growth *growth = finding->growth;
    const char *bars = bars_text(page->arena, growth);
    const char *fate = growth->held_at_exit ? ", and held until Python exited"
                       : finding->count || growth->outcome == GROWTH_DROPPED
                           ? ""
                           : ", and freed in the end";
    put(page, ACCENT, "  %s%s", bars, *bars ? "  " : "");
    put_line(page, PLAIN, "over %s%s",
             counted(page->arena, (double)growth->iterations,
                     growth->inferred ? "pass" : or_else(growth->unit, "iteration")),
             fate);
    put_forecast(page, finding, with_forecast);
}

static void put_rates(struct page *page, const struct finding *finding, bool with_forecast)
{
    const struct growth *growth = finding->growth;
    const char *others = other_rates_text(page->arena, finding);
    if (finding->kind == KIND_GROWTH) {
        if (*others)
            put_line(page, PLAIN, "  that is %s", others);
        put_rise(page, finding, with_forecast);
        return;
    }
    put(page, PLAIN, "  grows %s", finding_rate(page->arena, finding));
    if (growth->floor.count > 1)
        put(page, ACCENT, "  %s", bars_text(page->arena, growth));
    if (growth->bytes >= 1024 && growth->bytes == floor(growth->bytes))
        put(page, FAINT, "  (%.0f bytes)", growth->bytes);
    end_line(page);
    if (*others)
        put_line(page, PLAIN, "    that is %s", others);
    put_forecast(page, finding, with_forecast);
}

static void put_blocks(struct page *page, const struct finding *finding)
{
    struct arena *arena = page->arena;
    struct table table = {.alignment = "lrrrlr"};
    bool pids = finding->shares.count > 1;
    add_row(page, &table, FAINT, "address", "bytes", "GPU", "age", "iteration", pids ? "pid" : "");
    EACH (block, finding->blocks)
        add_row(page, &table, PLAIN, arena_printf(arena, "0x%" PRIx64, block->address),
                arena_printf(arena, "%" PRIu64, block->size),
                block->device == NO_DEVICE ? "-" : arena_printf(arena, "%d", block->device),
                arena_strdup(arena, format_duration(block->age).text),
                or_else(block->iteration, "-"), pids ? arena_printf(arena, "%d", block->pid) : "");
    put_table(page, &table);
}

static void put_headline(struct page *page, const struct finding *finding)
{
    enum style style = finding->failing                       ? BAD
                       : kind_has(finding->kind, IS_NO_FAULT) ? STRONG
                                                              : DOUBTFUL;
    bool holds = kind_has(finding->kind, HOLDS_MEMORY);
    put(page, style, "%s:", kind_names[finding->kind]);
    put(page, STRONG, " %s", finding_headline(page->arena, finding));
    if (finding->kind == KIND_GROWTH && finding->growth &&
        (finding->growth->count > 0 || finding->growth->bytes > 0))
        put(page, STRONG, ", %s", finding_rate(page->arena, finding));
    else if (holds && finding->bytes >= 1024)
        put(page, FAINT, " (%" PRIu64 " bytes)", finding->bytes);
    if (*excuse_text(finding) && (finding->excuse != EXCUSE_NONE || !*doubt_text(finding)))
        put(page, PLAIN, " [%s]", excuse_text(finding));
    end_line(page);
}

void put_remarks(struct page *page, const struct finding *finding, const char *holders_hint)
{
    const char *hint = finding->hint ?: holders_hint;
    if (finding->reason)
        put_line(page, PLAIN, "  why: %s", finding->reason);
    if (hint) {
        put(page, GOOD, "  hint:");
        put_line(page, PLAIN, " %s", hint);
    }
    if (*doubt_text(finding))
        put_line(page, PLAIN, "  does not fail: %s", doubt_text(finding));
    EACH (note, finding->notes)
        put_line(page, PLAIN, "  note: %s", or_else(*note, ""));
}

void put_finding(struct page *page, const struct finding *finding, bool with_forecast)
{
    new_paragraph(page);
    put_headline(page, finding);
    const char *owners = owners_text(page->arena, page->report, finding);
    if (*owners)
        put_line(page, PLAIN, "  %s", owners);
    if (finding->growth)
        put_rates(page, finding, with_forecast);
    const struct oom *oom = finding->oom;
    bool is_explained = oom && oom->explanation;
    if (is_explained)
        put_request(page, finding);
    /* Names say who keeps a leak. For any other cause, the kinds of memory say more. */
    bool names_holders = !is_explained || oom->cause == OOM_LEAK || page->verbose;
    const char *hint = names_holders ? put_holders(page, &finding, 1) : NULL;
    put_calls(page, finding);
    if (finding->failed_allocation)
        put_trace(page, "after a failure of ", finding->failed_allocation);
    if (page->verbose)
        put_library_stacks(page, &finding->trace);
    if (finding->oom)
        put_failure(page, finding->oom);
    if (finding->blocks.count)
        put_blocks(page, finding);
    put_remarks(page, finding, is_explained ? NULL : hint);
    if (page->verbose && finding->fingerprint)
        put_line(page, FAINT, "  fingerprint %s", finding->fingerprint);
}
