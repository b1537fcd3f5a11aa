/* Chrome's JSON trace format, which Perfetto reads: counters for devices, pools and the largest
 * sites, a slice for each iteration, and an instant for each finding. */
#include "render/formats.h"

#include "render/escape.h"
#include "render/wording/phrase.h"
#include "render/wording/summary.h"
#include "report/json.h"

/* Added to a pid that an earlier process has too, on another host or before an exec. */
#define PID_STRIDE (INT64_C(1) << 22)

struct events {
    FILE *out;
    struct arena arena;
    const char *separator;
    /* Of the process being written. */
    json_int_t pid;
    uint64_t start;
};

/* `more` holds the event's further fields, and is taken over. */
static void emit(struct events *events, const char *phase, const char *name, uint64_t time,
                 json_t *more)
{
    json_t *event = json_pack("{s:s, s:o, s:I, s:I, s:f}", "ph", phase, "name",
                              json_of_text(printable(&events->arena, name)), "pid", events->pid,
                              "tid", events->pid, "ts", (double)(events->start + time) / 1000);
    json_object_update(event, more);
    json_decref(more);
    fputs(events->separator, events->out);
    json_print(events->out, event);
    events->separator = ",\n";
}

static void emit_count(struct events *events, const char *name, uint64_t time, uint64_t bytes)
{
    emit(events, "C", name, time, json_pack("{s:{s:o}}", "args", "bytes", json_of_count(bytes)));
}

static const char *device_counter(struct events *events, int device)
{
    return arena_printf(&events->arena, "GPU %d live", device);
}

static const char *pool_counter(struct events *events, const char *pool, int device)
{
    return arena_printf(&events->arena, "pool %s%s", or_else(pool, "?"),
                        device_text(&events->arena, device));
}

static void emit_curve(struct events *events, const char *name, const struct timeline *timeline,
                       const struct curve *curve)
{
    for (size_t i = 0; i < MIN(timeline->times.count, curve->bytes.count); i++)
        emit_count(events, name, timeline->times.items[i], curve->bytes.items[i]);
}

static void emit_counters(struct events *events, const struct process *process)
{
    struct arena *arena = &events->arena;
    const struct timeline *timeline = &process->history.timeline;
    EACH (curve, timeline->devices)
        emit_curve(events, device_counter(events, curve->device), timeline, curve);
    EACH (curve, timeline->pools)
        emit_curve(events, pool_counter(events, curve->pool, curve->device), timeline, curve);
    EACH (curve, timeline->sites)
        emit_curve(events,
                   arena_printf(arena, "site %s (%s%s)", site_text(arena, curve->site),
                                resource_names[curve->resource], device_text(arena, curve->device)),
                   timeline, curve);
    /* The samples may stop short of the end, where the counters must agree with the report. */
    EACH (device, process->devices)
        emit_count(events, device_counter(events, device->device), process->duration,
                   device->live_bytes);
    EACH (pool, process->pools)
        if (!pool->opaque)
            emit_count(events, pool_counter(events, pool->name, pool->device), process->duration,
                       pool->in_use);
}

/* A series has a track of its own, since the iterations of two need not nest. */
static void emit_marks(struct events *events, const struct mark_series *series, json_int_t track)
{
    emit(events, "M", "thread_name", 0,
         json_pack("{s:I, s:{s:o}}", "tid", track, "args", "name",
                   json_of_text(printable(&events->arena, series->name))));
    uint64_t began = 0;
    EACH (row, series->rows) {
        uint64_t ended = MAX(row->time, began);
        emit(events, "B", row->label, began,
             json_pack("{s:s, s:I, s:{s:o, s:I, s:o, s:o}}", "cat", "mark", "tid", track, "args",
                       "live_bytes", json_of_count(row->live_bytes), "change",
                       (json_int_t)row->change, "peak_bytes", json_of_count(row->peak_bytes),
                       "marks", json_of_count(row->merged)));
        emit(events, "E", row->label, ended, json_pack("{s:s, s:I}", "cat", "mark", "tid", track));
        began = ended;
    }
}

static void emit_finding(struct events *events, const struct process *process,
                         const struct finding *finding, const struct share *share)
{
    struct arena *arena = &events->arena;
    bool is_moment = kind_has(finding->kind, IS_BAD_CALL) || finding->kind == KIND_OUT_OF_MEMORY;
    uint64_t time = is_moment ? share->time : process->duration;
    emit(events, "i", finding_title(arena, finding), MIN(time, process->duration),
         json_pack("{s:s, s:s, s:{s:o, s:o, s:o, s:b}}", "cat", "finding", "s", "p", "args", "what",
                   json_of_text(printable(arena, finding_headline(arena, finding))), "count",
                   json_of_count(share->count), "bytes", json_of_count(share->bytes), "failing",
                   finding->failing));
}

static void emit_process(struct events *events, const struct report *report, size_t index)
{
    const struct process *process = &report->processes.items[index];
    const char *name = joined(&events->arena, process_name(&events->arena, process), ": ",
                              or_else(process->command, ""));
    emit(events, "M", "process_name", 0,
         json_pack("{s:{s:o}}", "args", "name", json_of_text(printable(&events->arena, name))));
    emit_counters(events, process);
    json_int_t track = 0;
    EACH (series, process->history.series)
        emit_marks(events, series, ++track == events->pid ? ++track : track);
    if (process->peak_bytes)
        emit(events, "i", "peak", process->peak_time,
             json_pack("{s:s, s:s, s:{s:o}}", "cat", "peak", "s", "p", "args", "bytes",
                       json_of_count(process->peak_bytes)));
    EACH (finding, report->findings)
        EACH (share, finding->shares)
            if (share->process == index && concerns_ci(finding))
                emit_finding(events, process, finding, share);
}

void render_perfetto(FILE *out, const struct report *report, const struct render_settings *settings)
{
    (void)settings;
    struct events events = {.out = out, .separator = "\n"};
    uint64_t earliest = UINT64_MAX;
    EACH (process, report->processes)
        earliest = MIN(earliest, process->began);
    fputs("{\"displayTimeUnit\": \"ms\", \"traceEvents\": [", out);
    for (size_t i = 0; i < report->processes.count; i++) {
        const struct process *process = &report->processes.items[i];
        events.start = process->began - earliest;
        events.pid = process->pid;
        for (const struct process *other = report->processes.items; other < process; other++)
            events.pid += other->pid == process->pid ? PID_STRIDE : 0;
        emit_process(&events, report, i);
        arena_free(&events.arena);
    }
    fputs("]}\n", out);
}
