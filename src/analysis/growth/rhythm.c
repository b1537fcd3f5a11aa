#include "analysis/growth/rhythm.h"

enum {

    CLOCK_STEP = 1000000, /* the finest that the coarse clock has */
};

static bool is_sound(const struct rec_rhythm *windows)
{
    if (windows->shift > MAX_SHIFT || windows->used == 0 || windows->used > REC_RHYTHM_WINDOWS)
        return false;
    for (size_t i = 1; i < windows->used; i++)
        if (windows->serials[i] <= windows->serials[i - 1])
            return false;
    return true;
}

struct rhythm rhythm_of(const struct recording *recording, const struct rec_account *account)
{
    struct rhythm rhythm = {
        .record = account,
        .used = 1,
        .width = 1,
        .allocations = MAX(account->allocated.count, 1),
        .first = account->first_serial,
        .last = MAX(account->last_serial, account->first_serial),
    };
    uint32_t index = account->trends.rhythm;
    if (index && index < recording->rhythms.count && is_sound(&recording->rhythms.items[index])) {
        rhythm.windows = &recording->rhythms.items[index];
        rhythm.width = UINT64_C(1) << rhythm.windows->shift;
        /* In a running process the windows may be newer than the account. */
        rhythm.used = MIN(rhythm.windows->used, (rhythm.allocations - 1) / rhythm.width + 1);
    }
    return rhythm;
}

double hours_between(const struct recording *recording, uint64_t from, uint64_t to)
{
    uint64_t span = less(to, from);
    return (double)(span >= CLOCK_STEP ? span : MAX(recording->now, CLOCK_STEP)) / 3600e9;
}

bool rhythm_frees(const struct rhythm *rhythm)
{
    return rhythm->record->trends.refill_serial &&
           rhythm->record->trends.top_count <= rhythm->allocations / 4 * 3;
}

/* One window past the last stands for the latest allocation. */
uint64_t rhythm_window_start(const struct rhythm *rhythm, size_t window)
{
    if (window >= rhythm->used)
        return rhythm->last;
    return rhythm->windows ? rhythm->windows->serials[window] : rhythm->first;
}

static double window_position(const struct rhythm *rhythm, size_t window)
{
    return (double)(window < rhythm->used ? window * rhythm->width + 1 : rhythm->allocations);
}

static size_t window_at(const struct rhythm *rhythm, double moment)
{
    size_t low = 0, high = rhythm->used;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        if ((double)rhythm_window_start(rhythm, middle) <= moment)
            low = middle;
        else
            high = middle;
    }
    return low;
}

static double interpolate(double x, double x0, double x1, double y0, double y1)
{
    return x >= x1 || x1 <= x0 ? y1 : y0 + (y1 - y0) * (x - x0) / (x1 - x0);
}

double rhythm_position(const struct rhythm *rhythm, double moment)
{
    if (moment < (double)rhythm->first)
        return 0;
    size_t i = window_at(rhythm, moment);
    return interpolate(moment, (double)rhythm_window_start(rhythm, i),
                       (double)rhythm_window_start(rhythm, i + 1), window_position(rhythm, i),
                       window_position(rhythm, i + 1));
}

double rhythm_moment(const struct rhythm *rhythm, double position)
{
    position = MAX(position, 1);
    size_t i = (size_t)MIN((position - 1) / (double)rhythm->width, (double)(rhythm->used - 1));
    return interpolate(position, window_position(rhythm, i), window_position(rhythm, i + 1),
                       (double)rhythm_window_start(rhythm, i),
                       (double)rhythm_window_start(rhythm, i + 1));
}

/* Past the last window: what it held after its latest allocation, until it next freed. */
static struct rec_amount window_low(const struct rhythm *rhythm, size_t window)
{
    const struct rec_account_trends *own = &rhythm->record->trends;
    if (window >= rhythm->used && !own->refill_serial)
        return (struct rec_amount){own->top_count, own->top_bytes};
    window = MIN(window, rhythm->used - 1);
    if (rhythm->windows && window + 1 < rhythm->windows->used)
        return (struct rec_amount){rhythm->windows->counts[window], rhythm->windows->bytes[window]};
    return (struct rec_amount){own->low_count, own->low_bytes};
}

/* A window of one allocation tells what was held just before it; a wider one, during it. */
static size_t window_covering(const struct rhythm *rhythm, double moment)
{
    if (moment >= (double)rhythm->last)
        return rhythm->used;
    return window_at(rhythm, moment) + (rhythm->width == 1);
}

struct rec_amount rhythm_low(const struct rhythm *rhythm, double from, double to)
{
    const struct rec_account *record = rhythm->record;
    if (from < (double)rhythm->first)
        return (struct rec_amount){0, 0};
    double settled = (double)MAX(record->trends.changed_serial, rhythm->last);
    if (from > settled)
        return record->live;
    struct rec_amount low =
        to > settled ? record->live : (struct rec_amount){UINT64_MAX, UINT64_MAX};
    for (size_t i = window_covering(rhythm, from), last = window_covering(rhythm, to); i <= last;
         i++) {
        low.count = MIN(low.count, window_low(rhythm, i).count);
        low.bytes = MIN(low.bytes, window_low(rhythm, i).bytes);
    }
    return low;
}

void rhythm_count_halves(const struct rhythm *rhythm, double from, double middle, double to,
                         struct course *course)
{
    course->early_allocations += rhythm_position(rhythm, middle) - rhythm_position(rhythm, from);
    course->late_allocations += rhythm_position(rhythm, to) - rhythm_position(rhythm, middle);
}

/* How many allocations came before the moment that a window's low is of. */
static uint64_t window_index(const struct rhythm *rhythm, size_t window)
{
    return window < rhythm->used ? window * rhythm->width : rhythm->allocations;
}

struct pair {
    size_t from, to;
    uint64_t distance;
};

/* The farthest two windows that are a whole number of periods apart. */
static struct pair widest_pair(const struct rhythm *rhythm, uint64_t period, uint64_t skipped)
{
    /* The last window of an account that frees may not have seen its low yet. */
    size_t end = rhythm->record->trends.refill_serial ? rhythm->used - 1 : rhythm->used + 1;
    struct pair best = {0};
    for (size_t from = 0; from < end; from++) {
        for (size_t to = end - 1; to > from && window_index(rhythm, from) >= skipped; to--) {
            uint64_t distance = window_index(rhythm, to) - window_index(rhythm, from);
            if (distance <= best.distance)
                break;
            if (distance % period == 0)
                best = (struct pair){from, to, distance};
        }
    }
    return best;
}

struct rate rhythm_kept(const struct rhythm *rhythm, uint64_t period, uint64_t skipped)
{
    struct pair pair = widest_pair(rhythm, period, skipped);
    if (pair.distance < rhythm->allocations / 4)
        pair = widest_pair(rhythm, period, 0);
    if (pair.distance < rhythm->allocations / 4)
        pair = widest_pair(rhythm, 1, 0);
    if (pair.distance == 0)
        return (struct rate){0, 0};
    struct rec_amount from = window_low(rhythm, pair.from), to = window_low(rhythm, pair.to);
    double periods = (double)pair.distance / (double)period;
    return (struct rate){MAX((double)to.count - (double)from.count, 0) / periods,
                         MAX((double)to.bytes - (double)from.bytes, 0) / periods};
}
