/* A recording's series of marks, checked, and what each account had live at them. */
#ifndef CMT_SERIES_H
#define CMT_SERIES_H

#include "analysis/accounting.h"

enum {
    LEAST_MARKS = 3 /* after the warm-up, to judge by */
};

struct series {
    const char *name; /* in the report's arena */
    uint32_t index;
    /* Without the marks that a running process made while its accounts were being read. */
    struct rec_series record;
    LIST(const struct rec_mark *) kept; /* by number */
    size_t first_window, last_window;   /* after the warm-up */
    bool can_judge;
};

struct series_set {
    LIST(struct series) all; /* the rarest first */
    /* The rarest that can be judged, else the one with the most marks; null with no marks. */
    const struct series *headline;
};

/* The number of a window's first mark. */
static inline uint64_t first_number(const struct series *series, size_t window)
{
    return ((uint64_t)window << series->record.shift) + 1;
}

/* The set lies in the accounting's scratch arena. */
struct series_set series_read(struct accounting *accounting);
/* Fills the process's table of marks. */
void series_tabulate(const struct series_set *set, struct accounting *accounting);

/* The account's windows at all of the series' marks. */
void series_track(const struct series *series, const struct recording *recording,
                  const struct rec_account *account, struct rec_track *track);

/* A mark's place among all marks, by its number. False if it was merged and cannot be told. */
bool series_place(const struct series *series, uint64_t number, uint64_t *mark);
/* The index in `kept` of the first mark that came after this many of all marks. */
size_t series_kept_after(const struct series *series, uint64_t mark);

#endif
