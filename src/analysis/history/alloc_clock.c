#include "analysis/history/alloc_clock.h"

#include <math.h>

static bool is_sound(const struct rec_alloc_windows *windows)
{
    if (windows->shift > MAX_SHIFT || windows->used == 0 || windows->used > REC_ALLOC_WINDOWS)
        return false;
    for (size_t i = 1; i < windows->used; i++)
        if (windows->serials[i] <= windows->serials[i - 1])
            return false;
    return true;
}

struct alloc_clock alloc_clock_of(const struct recording *recording,
                                  const struct rec_account *account)
{
    struct alloc_clock clock = {
        .record = account,
        .used = 1,
        .width = 1,
        .allocations = MAX(account->allocated.count, 1),
        .first = account->first_serial,
        .last = MAX(account->last_serial, account->first_serial),
    };
    uint32_t index = account->history.windows;
    if (index && index < recording->alloc_windows.count &&
        is_sound(&recording->alloc_windows.items[index])) {
        clock.windows = &recording->alloc_windows.items[index];
        clock.width = UINT64_C(1) << clock.windows->shift;
        /* In a running process the windows may be newer than the account. */
        clock.used = MIN(clock.windows->used, (clock.allocations - 1) / clock.width + 1);
    }
    return clock;
}

uint64_t window_moment(const struct alloc_clock *clock, size_t window)
{
    if (window >= clock->used)
        return clock->last;
    return clock->windows ? clock->windows->serials[window] : clock->first;
}

uint64_t window_waits(const struct alloc_clock *clock, size_t window)
{
    return window < clock->used && clock->windows ? clock->windows->waits[window]
                                                  : clock->record->history.last_waits;
}

struct rec_amount window_low(const struct alloc_clock *clock, size_t window)
{
    const struct rec_account_history *own = &clock->record->history;
    if (window >= clock->used && !own->refill_serial)
        return (struct rec_amount){own->top_count, own->top_bytes};
    window = MIN(window, clock->used - 1);
    if (clock->windows && window + 1 < clock->windows->used)
        return (struct rec_amount){clock->windows->counts[window], clock->windows->bytes[window]};
    return (struct rec_amount){own->low_count, own->low_bytes};
}

static size_t window_at(const struct alloc_clock *clock, uint64_t moment)
{
    size_t window = 0;
    while (window + 1 < clock->used && window_moment(clock, window + 1) <= moment)
        window++;
    return window;
}

double allocations_by(const struct alloc_clock *clock, uint64_t moment)
{
    if (moment < clock->first || moment >= clock->last)
        return moment < clock->first ? 0 : (double)clock->allocations;
    size_t window = window_at(clock, moment);
    uint64_t start = window_moment(clock, window), made = window * clock->width + 1;
    return (double)made + (double)MIN(clock->width, less(clock->allocations, made)) *
                              (double)less(moment, start) /
                              (double)MAX(less(window_moment(clock, window + 1), start), 1);
}

bool gaps_lengthen(const struct alloc_clock *clock)
{
    enum {
        PARTS = 8
    };
    /* The first window has the program's warm-up. */
    size_t step = less(clock->used, 2) / PARTS;
    double gaps[PARTS];
    for (size_t i = 0; i < PARTS; i++)
        gaps[i] =
            (double)(window_moment(clock, 1 + (i + 1) * step) - window_moment(clock, 1 + i * step));
    double gain = gaps[PARTS - 1] - gaps[0];
    for (size_t i = 0; i < PARTS; i++)
        if (fabs(gaps[i] - gaps[0] - gain * (double)i / (PARTS - 1)) > gain / 12)
            return false;
    return gain > gaps[0] / 4;
}

/* A window of one allocation tells what was held just before it; a wider one, during it. */
static size_t window_covering(const struct alloc_clock *clock, uint64_t moment)
{
    return moment >= clock->last ? clock->used : window_at(clock, moment) + (clock->width == 1);
}

struct rec_amount least_between(const struct alloc_clock *clock, uint64_t from, uint64_t to)
{
    const struct rec_account *record = clock->record;
    if (from < clock->first)
        return (struct rec_amount){0, 0};
    uint64_t settled = MAX(record->history.changed_serial, clock->last);
    if (from > settled)
        return record->live;
    struct rec_amount low =
        to > settled ? record->live : (struct rec_amount){UINT64_MAX, UINT64_MAX};
    for (size_t i = window_covering(clock, from), last = window_covering(clock, to); i <= last;
         i++) {
        low.count = MIN(low.count, window_low(clock, i).count);
        low.bytes = MIN(low.bytes, window_low(clock, i).bytes);
    }
    return low;
}
