/* Marks and their series. A mark touches no account, and any number of them fit in a fixed room. */
#include "common/util.h"
#include "ledger/history_state.h"
#include "recording/mark_windows.h"

#include <stdlib.h>
#include <string.h>

static void vacate_mark(struct rec_mark *mark)
{
    record_begin(&mark->sequence);
    mark->number = 0;
    record_end(&mark->sequence);
}

static bool add_series(struct history_log *log)
{
    struct series *series = calloc(1, sizeof *series);
    if (!series || !(series->index = writer_add(log->writer, TABLE_SERIES, 1))) {
        free(series);
        return false;
    }
    series->record = writer_at(log->writer, TABLE_SERIES, series->index);
    log->series[log->series_count++] = series;
    return true;
}

/* The place of the series with the fewest marks; among equals, the longest unused. */
static uint32_t least_used(const struct history_log *log)
{
    uint32_t least = 0;
    for (uint32_t i = 1; i < log->series_count; i++)
        if (log->series[i]->record->marks <= log->series[least]->record->marks)
            least = i;
    return least;
}

static void restart(struct series *series, const char *name, uint64_t live_bytes)
{
    while (series->kept > 0)
        vacate_mark(series->marks[--series->kept]);
    series->stride = 1;
    series->peak_bytes = live_bytes;
    record_begin(&series->record->sequence);
    series->record->marks = 0;
    series->record->shift = 0;
    memcpy(series->record->name, name, strlen(name) + 1);
    record_end(&series->record->sequence);
}

/* Finds or starts the series, and moves it to the front. */
static struct series *series_named(struct history_log *log, const char *name)
{
    uint32_t place = 0;
    while (place < log->series_count && strcmp(log->series[place]->record->name, name) != 0)
        place++;
    if (place == log->series_count) {
        if (place < REC_MAX_SERIES && !add_series(log))
            return NULL;
        place = least_used(log);
        /* A first mark's peak is that since the latest mark of any series. */
        restart(log->series[place], name,
                log->totals->marks ? log->series[0]->peak_bytes : log->totals->peak_bytes);
    }
    struct series *series = log->series[place];
    for (; place > 0; place--)
        log->series[place] = log->series[place - 1];
    return log->series[0] = series;
}

static void advance(struct rec_series *series, const struct rec_totals *totals, uint64_t time)
{
    record_begin(&series->sequence);
    if (series->marks >> series->shift == REC_WINDOWS) {
        for (size_t i = 0; i < REC_WINDOWS / 2; i++) {
            series->windows[i] = series->windows[2 * i];
            series->windows[i].last = series->windows[2 * i + 1].last;
        }
        series->shift++;
    }
    struct rec_series_window *window = &series->windows[series->marks >> series->shift];
    if ((series->marks & ((UINT64_C(1) << series->shift) - 1)) == 0)
        *window = (struct rec_series_window){totals->marks, 0, totals->allocations, time};
    window->last = totals->marks;
    series->marks++;
    series->last_serial = totals->allocations;
    series->last_time = time;
    record_end(&series->sequence);
}

/* Drops the older marks that are off the stride, but never the first. Each leaves its peak to the
 * next that stays. */
static void thin_marks(struct series *series)
{
    uint32_t kept = 1;
    uint64_t peak_bytes = 0;
    for (uint32_t i = 1; i < series->kept; i++) {
        struct rec_mark *mark = series->marks[i];
        peak_bytes = MAX(peak_bytes, mark->peak_bytes);
        if (i + MARKS_RECENT < series->kept && (mark->number & (series->stride - 1)) != 0) {
            vacate_mark(mark);
            continue;
        }
        record_begin(&mark->sequence);
        mark->peak_bytes = peak_bytes;
        record_end(&mark->sequence);
        peak_bytes = 0;
        series->marks[i] = series->marks[kept];
        series->marks[kept++] = mark;
    }
    series->kept = kept;
}

static struct rec_mark *vacant_mark(struct history_log *log, struct series *series)
{
    if (series->kept == MARKS_KEPT) {
        while (series->record->marks / series->stride > (MARKS_KEPT - MARKS_RECENT) / 2)
            series->stride *= 2;
        thin_marks(series);
    }
    if (series->kept == series->made) {
        uint32_t index = writer_add(log->writer, TABLE_MARKS, 1);
        if (!index)
            return NULL;
        series->marks[series->made++] = writer_at(log->writer, TABLE_MARKS, index);
    }
    return series->marks[series->kept++];
}

static bool keep_mark(struct history_log *log, struct series *series, uint64_t time)
{
    const struct rec_totals *totals = log->totals;
    struct rec_mark *mark = vacant_mark(log, series);
    if (!mark)
        return false;
    record_begin(&mark->sequence);
    mark->first_mark = series->record->windows[0].first;
    mark->number = series->record->marks;
    mark->mark = totals->marks;
    mark->time = time;
    mark->live_bytes = totals->live[CLASS_GPU].bytes;
    mark->live_count = totals->live[CLASS_GPU].count;
    mark->pool_bytes = totals->live[CLASS_POOLED].bytes;
    mark->peak_bytes = MAX(series->peak_bytes, mark->live_bytes);
    record_end(&mark->sequence);
    series->peak_bytes = mark->live_bytes;
    return true;
}

bool history_log_mark(struct history_log *log, const char *label, uint64_t time)
{
    char name[REC_SERIES_NAME];
    series_name_of(label, name);
    history_log_share_peak(log);
    struct series *series = series_named(log, name);
    if (!series)
        return false;
    record_begin(&log->totals->sequence);
    log->totals->marks++;
    record_end(&log->totals->sequence);
    advance(series->record, log->totals, time);
    return keep_mark(log, series, time);
}
