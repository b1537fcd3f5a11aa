/* What the text report says of each process: marks, peak, pools, balance sheet and copies. */
#include "render/text/sections.h"

#include "common/units.h"
#include "render/wording/phrase.h"
#include "render/wording/summary.h"

#include <stdlib.h>

enum {
    FIRST_MARKS = 3,
    LAST_MARKS = 5,
    MOST_PEAK_HOLDERS = 4,
    MOST_COPIES = 8,
    MOST_PROCESSES = 16,
    LONGEST_COMMAND = 60
};

/* " of rank 2", where there is more than one process to mean. */
static const char *whose(struct page *page, const struct process *process)
{
    if (cuda_process_count(page->report) < 2)
        return "";
    return arena_printf(page->arena, " of %s", process_name(page->arena, process));
}

static void put_marks(struct page *page, const struct process *process,
                      const struct mark_series *series)
{
    struct arena *arena = page->arena;
    struct table table = {.alignment = "lrrrrrl"};
    size_t count = series->rows.count;
    size_t last = has_room(page, FIRST_MARKS + LAST_MARKS + 3) ? LAST_MARKS : 1;
    size_t hidden = count - page_limit(page, count, FIRST_MARKS + last);
    if (!has_room(page, count - hidden + 3))
        return;
    bool pooled = false;
    EACH (row, series->rows)
        pooled |= row->pool_bytes != 0;
    add_row(page, &table, FAINT, "mark", "live", "change", "peak", pooled ? "in pools" : "",
            pooled ? "change" : "", "");
    for (size_t i = 0; i < count; i++) {
        if (i == FIRST_MARKS && hidden) {
            add_row(page, &table, FAINT, "...", "", "", "", "", "", "");
            i += hidden;
        }
        const struct mark_row *row = &series->rows.items[i];
        double pooled_before = i ? (double)row[-1].pool_bytes : 0;
        add_row(page, &table, PLAIN, or_else(row->label, "?"), size_text(arena, row->live_bytes),
                change_text(arena, (double)row->change), size_text(arena, row->peak_bytes),
                pooled ? size_text(arena, row->pool_bytes) : "",
                pooled ? change_text(arena, (double)row->pool_bytes - pooled_before) : "",
                row->merged > 1 ? counted(arena, (double)row->merged, "merged mark") : "");
    }
    new_paragraph(page);
    put_line(page, STRONG, "after each %s%s:", or_else(series->name, "mark"), whose(page, process));
    put_table(page, &table);
}

static int by_bytes(const void *a, const void *b)
{
    const struct holder *first = a, *second = b;
    return COMPARE(second->bytes, first->bytes);
}

static void put_peak(struct page *page, const struct process *process)
{
    LIST(struct holder) holders = {0};
    EACH (usage, page->report->usage) {
        if (&page->report->processes.items[usage->process] == process && usage->peak_bytes &&
            is_gpu_memory(usage->resource))
            *ARENA_PUSH(page->arena, holders) =
                (struct holder){usage->trace, usage->resource,   usage->device,
                                usage->pool,  usage->peak_count, usage->peak_bytes};
    }
    /* With one holder, the finding has said it all. */
    if (holders.count < (page->verbose ? 1 : 2))
        return;
    qsort(holders.items, holders.count, sizeof *holders.items, by_bytes);
    new_paragraph(page);
    put_line(page, STRONG, "live at the peak%s, %s:", whose(page, process),
             format_size(process->peak_bytes).text);
    put_stack_rows(page, holders.items, holders.count, MOST_PEAK_HOLDERS);
}

static bool has_finding(const struct report *report, enum kind kind)
{
    EACH (finding, report->findings)
        if (finding->kind == kind)
            return true;
    return false;
}

/* A report from before devices had peaks of their own has the process's stacks. */
static void put_peaks(struct page *page, const struct process *process, bool stands_out)
{
    bool is_asked = page->verbose || has_finding(page->report, KIND_PEAK), has_any = false;
    bool is_told = page->is_brief || has_finding(page->report, KIND_OUT_OF_MEMORY);
    EACH (device, process->devices) {
        const struct breakdown *peak = device->peak;
        has_any |= peak != NULL;
        if (!peak || !peak->parts.count)
            continue;
        /* With one holder, the finding has said it all. */
        bool has_several = peak->parts.count > 1 || peak->parts.items->rows.count > 1;
        if (is_asked || (!is_told && ((stands_out && has_several) || peak_is_news(device))))
            put_device_peak(
                page, device,
                joined(page->arena, whose(page, process), "",
                       process->devices.count > 1 ? device_text(page->arena, device->device) : ""));
    }
    if (!has_any && (stands_out || is_asked))
        put_peak(page, process);
}

static void put_pool(struct page *page, const struct process *process, const struct pool_use *pool)
{
    put(page, STRONG, "pool %s%s%s:", or_else(pool->name, "?"), whose(page, process),
        device_text(page->arena, pool->device));
    if (pool->opaque) {
        put_line(page, PLAIN, " %s reserved; its buffers cannot be seen",
                 format_size(pool->reserved).text);
    } else {
        put(page, PLAIN, " %s in use in %s", format_size(pool->in_use).text,
            counted(page->arena, (double)pool->blocks, "block"));
        if (pool->reserved)
            put(page, PLAIN, ", %s reserved, %s cached", format_size(pool->reserved).text,
                format_size(pool->cached).text);
        if (pool->largest_gap)
            put(page, PLAIN, ", largest free gap %s", format_size(pool->largest_gap).text);
        end_line(page);
    }
    if (pool->advice)
        put_line(page, PLAIN, "  hint: %s", pool->advice);
}

static void put_balance(struct page *page, const struct process *process,
                        const struct device_use *device)
{
    const struct balance *balance = device->balance;
    const struct {
        double bytes;
        const char *name;
    } parts[] = {
        {(double)balance->blocks, "blocks"},
        {(double)balance->rounding, "rounding to pages"},
        {(double)balance->pool_cache, "cached in pools"},
        {(double)balance->earlier, "from before tracing began, with the context"},
        {(double)balance->context, "context"},
        {(double)balance->streams, "streams"},
        {(double)balance->local_memory, "kernels' local memory"},
        {(double)balance->remainder, balance->whole_device ? "kernel code and other processes"
                                                           : "kernel code and the device runtime"},
    };
    struct table table = {.alignment = "rl"};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        const char *size = change_text(page->arena, parts[i].bytes);
        if (parts[i].bytes != 0)
            add_row(page, &table, PLAIN, size + (*size == '+'), parts[i].name);
    }
    new_paragraph(page);
    put_line(page, STRONG, "balance sheet%s%s at %s: the driver charges %s%s", whose(page, process),
             device_text(page->arena, device->device), format_duration(balance->time).text,
             format_size(balance->charged).text, balance->whole_device ? " to all processes" : "");
    put_table(page, &table);
    if (balance->remainder_grows)
        put_line(page, DOUBTFUL, "  the last part keeps rising: %s since the warm-up",
                 change_text(page->arena, (double)balance->remainder_rise));
}

static void put_copies(struct page *page, const struct process *process)
{
    struct arena *arena = page->arena;
    struct table table = {.alignment = "rlll"};
    size_t shown = page_limit(page, process->copies.count, MOST_COPIES);
    for (size_t i = 0; i < shown; i++) {
        const struct copy_use *copy = &process->copies.items[i];
        bool peers = copy->direction == DEVICE_TO_DEVICE && copy->from_device != copy->to_device;
        add_row(page, &table, PLAIN, size_text(arena, copy->bytes),
                peers ? arena_printf(arena, "GPU %d to GPU %d", copy->from_device, copy->to_device)
                      : direction_names[copy->direction],
                counted(arena, (double)copy->calls, "call"), call_text(arena, &copy->trace));
    }
    new_paragraph(page);
    put_line(page, STRONG, "copies%s:", whose(page, process));
    put_table(page, &table);
    put_rest(page, process->copies.count - shown, "stack");
}

/* Their rows count GPU memory over the whole run, so they say nothing of a leak of pinned memory or
 * of handles, of a bad free, or of a selection. */
static bool marks_explain(const struct report *report)
{
    EACH (finding, report->findings)
        if (deserves_attention(finding) && !kind_has(finding->kind, IS_BAD_CALL) &&
            is_gpu_memory(finding->resource))
            return !report->selection;
    return false;
}

/* Its sample can be older than the last frees, so it is shown only where it answers a question. */
static bool balance_explains(const struct page *page, const struct process *process,
                             const struct balance *balance)
{
    EACH (finding, page->report->findings)
        if (finding->kind == KIND_OUT_OF_MEMORY && !page->is_brief &&
            !(finding->oom && finding->oom->balance))
            return true;
    return process->ended == ENDED_RUNNING ||
           (!balance->whole_device && balance->remainder > (int64_t)(balance->charged / 4));
}

static void put_process(struct page *page, const struct process *process, bool details)
{
    EACH (series, process->history.series)
        if (series->rows.count &&
            (page->verbose || (series->headline && marks_explain(page->report))))
            put_marks(page, process, series);
    /* A peak that is little more than what is live at the end only repeats the findings. */
    bool peak_stands_out = process->peak_bytes - process->peak_bytes / 10 > process->live_bytes;
    put_peaks(page, process, page->verbose || (details && peak_stands_out && !page->is_brief));
    if (process->pools.count && !page->is_of_failure && has_room(page, process->pools.count)) {
        new_paragraph(page);
        EACH (pool, process->pools)
            put_pool(page, process, pool);
    }
    EACH (device, process->devices)
        if (device->balance && (page->verbose || device->balance->remainder_grows ||
                                (details && balance_explains(page, process, device->balance))))
            put_balance(page, process, device);
    if (process->copies.count)
        put_copies(page, process);
}

static const char *ending_text(struct arena *arena, const struct process *process)
{
    static const char *const words[] = {"exited", "called exec", "killed", "running", "unknown"};
    if (process->ended == ENDED_EXIT && process->exit_status)
        return arena_printf(arena, "exited with %d", process->exit_status);
    return words[process->ended];
}

static int by_rank(const void *a, const void *b)
{
    const struct process *first = *(const struct process *const *)a,
                         *second = *(const struct process *const *)b;
    if (first->rank != second->rank)
        return first->rank < second->rank ? -1 : 1;
    return COMPARE(first, second);
}

static void put_process_table(struct page *page, const struct process *focus)
{
    struct arena *arena = page->arena;
    struct table table = {.alignment = "rrlrrll"};
    size_t count = cuda_process_count(page->report), left = page_limit(page, count, MOST_PROCESSES);
    LIST(const struct process *) sorted = {0};
    EACH (process, page->report->processes)
        if (process->used_cuda)
            *ARENA_PUSH(arena, sorted) = process;
    qsort((void *)sorted.items, count, sizeof *sorted.items, by_rank);
    bool ranks = sorted.items[count - 1]->rank >= 0;
    add_row(page, &table, FAINT, ranks ? "rank" : "", "pid", "host", "live", "peak", "state",
            "command");
    EACH (item, sorted) {
        const struct process *process = *item;
        if (!left && process != focus)
            continue;
        left -= left != 0;
        add_row(page, &table, PLAIN,
                process->rank < 0 ? "" : arena_printf(arena, "%d", process->rank),
                arena_printf(arena, "%d", process->pid), process->host,
                size_text(arena, process->live_bytes), size_text(arena, process->peak_bytes),
                ending_text(arena, process),
                arena_printf(arena, "%.*s", LONGEST_COMMAND, or_else(process->command, "")));
    }
    new_paragraph(page);
    put_line(page, STRONG, "processes:");
    put_table(page, &table);
    put_rest(page, count + 1 - table.rows.count, "process");
}

/* The process with the most of the worst finding, else the one with the highest peak. */
static const struct process *focus_of(const struct report *report)
{
    const struct share *largest = NULL;
    if (report->findings.count && deserves_attention(report->findings.items))
        EACH (share, report->findings.items->shares)
            if (!largest || share->bytes > largest->bytes)
                largest = share;
    if (largest)
        return &report->processes.items[largest->process];
    const struct process *focus = report->processes.items;
    EACH (process, report->processes)
        if (process->peak_bytes > focus->peak_bytes || (process->used_cuda && !focus->used_cuda))
            focus = process;
    return focus;
}

void put_processes(struct page *page, bool details)
{
    const struct process *focus = focus_of(page->report);
    EACH (process, page->report->processes)
        if (page->verbose || process == focus)
            put_process(page, process, details);
    if (details && cuda_process_count(page->report) > 1)
        put_process_table(page, focus);
    if (details ? has_room(page, 2)
                : focus && focus->devices.count && peak_is_news(focus->devices.items))
        put_highest_peak(page);
}
