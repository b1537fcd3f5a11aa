/* An account on the clock of its own allocations: when it made them, and what it held meanwhile.
 * A moment is the serial number of one of the process's allocations. */
#ifndef CMT_ALLOC_CLOCK_H
#define CMT_ALLOC_CLOCK_H

#include "analysis/accounting.h"

enum {
    MAX_SHIFT = 56 /* of sound windows: more would overflow */
};

struct alloc_clock {
    const struct rec_account *record;
    const struct rec_alloc_windows *windows; /* null if it has allocated only once */
    size_t used;                             /* windows */
    uint64_t width;                          /* allocations in a window */
    uint64_t allocations;
    uint64_t first, last; /* moments */
};

/* A segment whose pool's blocks are seen, and stand for it. */
static inline bool is_seen_through(const struct account *account)
{
    return account->is_segment && !account->is_opaque;
}

/* Whether it frees much of what it allocates, and goes on allocating. */
static inline bool is_temporary(const struct rec_account *record)
{
    return record->history.refill_serial &&
           record->history.top_count <= record->allocated.count / 4 * 3;
}

static inline double threads_of(const struct rec_account *record)
{
    return MAX(__builtin_popcountll(record->history.threads), 1);
}

/* Where the recording does not say, any allocation may have been the largest so far. */
static inline uint64_t enlargements_of(const struct rec_account *record)
{
    return record->history.enlargements ?: record->allocated.count;
}

struct alloc_clock alloc_clock_of(const struct recording *recording,
                                  const struct rec_account *account);

/* For these three, the window after the last stands for the latest allocation. */
uint64_t window_moment(const struct alloc_clock *clock, size_t window);
uint64_t window_waits(const struct alloc_clock *clock, size_t window);
struct rec_amount window_low(const struct alloc_clock *clock, size_t window);

/* How many allocations it had made by a moment. That is exact at each window's start, and
 * interpolated between. */
double allocations_by(const struct alloc_clock *clock, uint64_t moment);
/* Whether the gaps between its allocations get longer by one amount, more evenly than by chance. */
bool gaps_lengthen(const struct alloc_clock *clock);
/* The least that it held between two moments. */
struct rec_amount least_between(const struct alloc_clock *clock, uint64_t from, uint64_t to);

#endif
