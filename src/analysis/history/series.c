#include "analysis/history/series.h"

#include "analysis/history/alloc_clock.h"
#include "analysis/sorted.h"
#include "recording/mark_windows.h"

static bool is_sound(const struct rec_series *record)
{
    return record->marks > 0 && record->shift <= MAX_SHIFT &&
           series_last_window(record) < REC_WINDOWS;
}

/* Ends the series at a window's first mark, where the window's low is what was live. */
static void drop_marks_after(struct rec_series *record, uint64_t mark)
{
    size_t last = series_last_window(record);
    if (record->windows[last].last <= mark)
        return;
    while (last > 0 && record->windows[last].first > mark)
        last--;
    struct rec_series_window *window = &record->windows[last];
    window->last = window->first;
    record->marks = ((uint64_t)last << record->shift) + 1;
    record->last_serial = window->serial;
    record->last_time = window->time;
}

static int by_number(const void *left, const void *right)
{
    const struct rec_mark *const *a = left, *const *b = right;
    return COMPARE((*a)->number, (*b)->number);
}

static void find_kept(struct series *series, struct accounting *accounting)
{
    EACH (mark, accounting->recording->marks)
        if (mark->number && mark->first_mark == series->record.windows[0].first)
            *ARENA_PUSH(&accounting->scratch, series->kept) = mark;
    SORT(series->kept, by_number);
}

static void skip_warmup(struct series *series, uint64_t warmup)
{
    size_t last = series->last_window = series_last_window(&series->record);
    while (series->first_window <= last && first_number(series, series->first_window) < warmup)
        series->first_window++;
    series->can_judge = series->first_window + LEAST_MARKS <= last + (warmup == 0);
}

static int by_rarity(const void *left, const void *right)
{
    const struct rec_series *a = &((const struct series *)left)->record;
    const struct rec_series *b = &((const struct series *)right)->record;
    return COMPARE(a->marks, b->marks) ?: COMPARE(a->windows[0].first, b->windows[0].first);
}

struct series_set series_read(struct accounting *accounting)
{
    const struct recording *recording = accounting->recording;
    struct series_set set = {0};
    for (uint32_t i = 1; i < recording->series.count && i <= REC_MAX_SERIES; i++) {
        struct series series = {.index = i, .record = recording->series.items[i]};
        if (!is_sound(&series.record))
            continue;
        drop_marks_after(&series.record, recording_totals(recording)->marks);
        series.name = arena_printf(&accounting->report->arena, "%.*s", REC_SERIES_NAME - 1,
                                   series.record.name);
        find_kept(&series, accounting);
        skip_warmup(&series, accounting->options->warmup);
        *ARENA_PUSH(&accounting->scratch, set.all) = series;
    }
    SORT(set.all, by_rarity);
    EACH (series, set.all)
        if (!set.headline || !set.headline->can_judge)
            set.headline = series;
    return set;
}

static void add_rows(struct mark_series *table, const struct series *series, struct arena *arena)
{
    struct rec_mark before = {0};
    EACH (item, series->kept) {
        const struct rec_mark *mark = *item;
        *ARENA_PUSH(arena, table->rows) = (struct mark_row){
            .label = arena_printf(arena, "%s#%ju", series->name, (uintmax_t)mark->number),
            .merged = mark->number - before.number,
            .time = mark->time,
            .live_bytes = mark->live_bytes,
            .live_count = mark->live_count,
            .pool_bytes = mark->pool_bytes,
            .peak_bytes = mark->peak_bytes,
            .change = (int64_t)(mark->live_bytes - before.live_bytes),
        };
        before = *mark;
    }
}

void series_tabulate(const struct series_set *set, struct accounting *accounting)
{
    struct arena *arena = &accounting->report->arena;
    EACH (series, set->all) {
        struct mark_series *table = ARENA_PUSH(arena, accounting->process->history.series);
        table->name = series->name;
        table->marks = series->record.marks;
        table->headline = series == set->headline;
        add_rows(table, series, arena);
    }
}

static const struct rec_track *find_track(const struct series *series,
                                          const struct recording *recording, uint32_t index)
{
    for (size_t limit = recording->tracks.count; index && index < limit;) {
        const struct rec_track *track = &recording->tracks.items[index];
        if (track->series == series->index && track->shift <= MAX_SHIFT &&
            track->first_mark == series->record.windows[0].first)
            return track;
        limit = index;
        index = track->next;
    }
    return NULL;
}

/* A running process may have taken the track past the series as it was read. */
static void rewind_track(struct rec_track *track, const struct rec_series *series)
{
    size_t last = series_last_window(series);
    for (size_t i = last + 1; track->shift > series->shift && i-- > 0;) {
        track->counts[i] = track->counts[i >> (track->shift - series->shift)];
        track->bytes[i] = track->bytes[i >> (track->shift - series->shift)];
    }
    track->shift = MIN(track->shift, series->shift);
    track->marks = series->marks;
    track->last_count = track->counts[last];
    track->last_bytes = track->bytes[last];
}

void series_track(const struct series *series, const struct recording *recording,
                  const struct rec_account *account, struct rec_track *track)
{
    const struct rec_series *record = &series->record;
    const struct rec_track *found = find_track(series, recording, account->history.track);
    *track = found ? *found : (struct rec_track){.shift = record->shift, .marks = record->marks};
    if (track->marks > record->marks || track->shift > record->shift)
        rewind_track(track, record);
    if (account->history.mark < record->windows[series_last_window(record)].last ||
        track->shift < record->shift)
        track_catch_up(track, record, account->history.mark, account->live);
}

bool series_place(const struct series *series, uint64_t number, uint64_t *mark)
{
    struct rec_mark before = {0};
    *mark = 0;
    EACH (item, series->kept) {
        const struct rec_mark *kept = *item;
        if (number > 0 && kept->number >= number) {
            *mark = kept->mark - (kept->number - number);
            return kept->number == number ||
                   kept->mark - before.mark == kept->number - before.number;
        }
        before = *kept;
    }
    return number == 0;
}

size_t series_kept_after(const struct series *series, uint64_t mark)
{
    size_t low = 0, high = series->kept.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (series->kept.items[middle]->mark > mark)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}
