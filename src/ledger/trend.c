/* Each account's windows. This runs on every allocation and free, and in the usual case touches
 * only the account. */
#include "ledger/trend.h"

#include "common/util.h"
#include "ledger/trend_state.h"
#include "recording/trend_windows.h"

#include <stdlib.h>
#include <string.h>

struct trends *trends_open(struct writer *writer, struct rec_totals *totals)
{
    struct trends *trends = calloc(1, sizeof *trends);
    if (trends) {
        trends->writer = writer;
        trends->totals = totals;
    }
    return trends;
}

void trends_close(struct trends *trends)
{
    for (uint32_t i = 0; trends && i < trends->series_count; i++)
        free(trends->series[i]);
    free(trends);
}

void trends_share_peak(struct trends *trends)
{
    for (uint32_t i = 0; i < trends->series_count; i++)
        trends->series[i]->peak_bytes = MAX(trends->series[i]->peak_bytes, trends->peak_bytes);
    trends->sampler.peak_bytes = MAX(trends->sampler.peak_bytes, trends->peak_bytes);
    trends->peak_bytes = 0;
}

static struct rec_track *find_track(const struct trends *trends, const struct rec_account *account,
                                    uint32_t series)
{
    for (uint32_t index = account->trends.track; index;) {
        struct rec_track *track = writer_at(trends->writer, TABLE_TRACKS, index);
        if (track->series == series)
            return track;
        index = track->next;
    }
    return NULL;
}

static struct rec_track *add_track(struct trends *trends, struct rec_account *account,
                                   uint32_t series)
{
    struct rec_track track = {.next = account->trends.track, .series = series};
    uint32_t index = writer_append(trends->writer, TABLE_TRACKS, &track);
    if (!index)
        return NULL;
    account->trends.track = index;
    return writer_at(trends->writer, TABLE_TRACKS, index);
}

static bool catch_up_with(struct trends *trends, struct rec_account *account,
                          const struct series *series)
{
    struct rec_track *track = find_track(trends, account, series->index);
    if (!track && account->live.count == 0)
        return true;
    if (!track && !(track = add_track(trends, account, series->index)))
        return false;
    record_begin(&track->sequence);
    if (track->first_mark != series->record->windows[0].first) {
        memset(track->counts, 0, sizeof track->counts);
        memset(track->bytes, 0, sizeof track->bytes);
        track->first_mark = series->record->windows[0].first;
        track->shift = series->record->shift;
    }
    track_catch_up(track, series->record, account->trends.mark, account->live);
    record_end(&track->sequence);
    return true;
}

__attribute__((noinline)) static bool catch_up(struct trends *trends, struct rec_account *account)
{
    bool had_room = true;
    for (uint32_t i = 0; i < trends->series_count; i++) {
        const struct rec_series *record = trends->series[i]->record;
        if (record->windows[series_last_window(record)].last <= account->trends.mark)
            break;
        had_room &= catch_up_with(trends, account, trends->series[i]);
    }
    account->trends.mark = trends->totals->marks;
    return had_room;
}

bool trends_before_change(struct trends *trends, struct rec_account *account)
{
    trends->before = account->live;
    account->trends.changed_serial = trends->totals->allocations;
    return account->trends.mark == trends->totals->marks || catch_up(trends, account);
}

static struct rec_rhythm *rhythm_of(struct trends *trends, struct rec_account *account)
{
    if (!account->trends.rhythm) {
        struct rec_rhythm rhythm = {.used = 1, .serials = {account->first_serial}};
        account->trends.rhythm = writer_append(trends->writer, TABLE_RHYTHMS, &rhythm);
        if (!account->trends.rhythm)
            return NULL;
    }
    return writer_at(trends->writer, TABLE_RHYTHMS, account->trends.rhythm);
}

SELDOM static bool open_window(struct trends *trends, struct rec_account *account)
{
    struct rec_account_trends *own = &account->trends;
    if (!own->rhythm && account->allocated.count > 2)
        return true; /* there was no room, and that has been noted */
    struct rec_rhythm *rhythm = rhythm_of(trends, account);
    if (!rhythm)
        return false;
    record_begin(&rhythm->sequence);
    rhythm->counts[rhythm->used - 1] = (uint32_t)MIN(own->low_count, UINT32_MAX);
    rhythm->bytes[rhythm->used - 1] = own->low_bytes;
    if (rhythm->used == REC_RHYTHM_WINDOWS) {
        windows_merge(rhythm->counts, rhythm->bytes, REC_RHYTHM_WINDOWS);
        rhythm->used /= 2;
        for (size_t i = 1; i < rhythm->used; i++)
            rhythm->serials[i] = rhythm->serials[2 * i];
        own->window_mask = (UINT64_C(1) << ++rhythm->shift) - 1;
    }
    rhythm->serials[rhythm->used++] = trends->totals->allocations;
    record_end(&rhythm->sequence);
    own->low_count = own->low_bytes = UINT64_MAX;
    return true;
}

/* A thread that was started after another was joined usually gets its bit, as suits a loop that
 * runs each iteration in a new thread. */
SELDOM static uint64_t thread_bit(struct trends *trends)
{
    pthread_t self = pthread_self();
    for (uint32_t i = 0; i < MIN(trends->thread_count, THREAD_BITS); i++)
        if (pthread_equal(trends->threads[i], self))
            return UINT64_C(1) << i;
    uint32_t place = trends->thread_count++ % THREAD_BITS;
    trends->threads[place] = self;
    return UINT64_C(1) << place;
}

static bool tick(struct trends *trends, struct rec_account *account)
{
    struct rec_account_trends *own = &account->trends;
    uint64_t earlier = account->allocated.count - 1;
    uint64_t serial = trends->totals->allocations;
    bool had_room = true;
    if (earlier < REC_THREADS_SEEN)
        own->threads |= thread_bit(trends);
    if (earlier > 0) {
        if ((earlier & own->window_mask) == 0)
            had_room = open_window(trends, account);
        own->low_count = MIN(own->low_count, trends->before.count);
        own->low_bytes = MIN(own->low_bytes, trends->before.bytes);
        own->longest_gap = MAX(own->longest_gap, serial - own->latest_serial);
        if (!own->refill_serial && trends->before.count < earlier) {
            own->refill_serial = serial;
            own->refill_count = earlier;
        }
    }
    own->latest_serial = serial;
    own->top_count = account->live.count;
    own->top_bytes = account->live.bytes;
    return had_room;
}

bool trends_after_alloc(struct trends *trends, struct rec_account *account, uint64_t time)
{
    bool had_room = tick(trends, account);
    trends->peak_bytes = MAX(trends->peak_bytes, trends->totals->live[CLASS_GPU].bytes);
    if (trends->totals->allocations >= trends->sampler.next_serial ||
        time >= trends->sampler.next_time)
        had_room &= trends_sample(trends, time);
    return had_room;
}
