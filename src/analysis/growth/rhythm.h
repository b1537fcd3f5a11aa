/* An account on the clock of its own allocations: when it made them, and what it held meanwhile.
 * Moments are the serial numbers of the process's allocations. */
#ifndef CMT_RHYTHM_H
#define CMT_RHYTHM_H

#include "analysis/books.h"
#include "analysis/growth/rule.h"

struct rhythm {
    const struct rec_account *record;
    const struct rec_rhythm *windows; /* null if it has allocated only once */
    size_t used;                      /* windows */
    uint64_t width;                   /* allocations in a window */
    uint64_t allocations;
    uint64_t first, last; /* moments */
};

/* A segment whose pool's blocks are seen, and stand for it. */
static inline bool is_seen_through(const struct account *account)
{
    return account->is_segment && !account->is_opaque;
}

struct rhythm rhythm_of(const struct recording *recording, const struct rec_account *account);

/* The hours from one time to another. Times are of a coarse clock, so for a span that it could
 * hardly see, the whole run's stands in. */
double hours_between(const struct recording *recording, uint64_t from, uint64_t to);

/* Whether it frees much of what it allocates, and goes on allocating. */
bool rhythm_frees(const struct rhythm *rhythm);
uint64_t rhythm_window_start(const struct rhythm *rhythm, size_t window);
/* How many allocations it had made by a moment, and the reverse. Exact at each window's start, and
 * interpolated between. */
double rhythm_position(const struct rhythm *rhythm, double moment);
double rhythm_moment(const struct rhythm *rhythm, double position);
/* The least that it held between two moments. */
struct rec_amount rhythm_low(const struct rhythm *rhythm, double from, double to);
/* Adds to the course its allocations before and after the middle moment. */
void rhythm_count_halves(const struct rhythm *rhythm, double from, double middle, double to,
                         struct course *course);
/* What stays of each `period` allocations, after the first `skipped`. */
struct rate rhythm_kept(const struct rhythm *rhythm, uint64_t period, uint64_t skipped);

#endif
