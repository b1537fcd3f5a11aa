/* A recording's series of marks, checked, and what each account had live at them. */
#ifndef CMT_SERIES_H
#define CMT_SERIES_H

#include "analysis/books.h"
#include "analysis/growth/rule.h"

struct series {
    const char *name; /* in the report's arena */
    uint32_t index;
    /* Without the marks that a running process made while its accounts were being read. */
    struct rec_series record;
    LIST(const struct rec_mark *) kept; /* by number */
    size_t first_window;                /* after the warm-up */
    bool can_judge;
};

struct series_set {
    LIST(struct series) all; /* the rarest first */
    /* The rarest that can be judged, else the one with the most marks; null with no marks. */
    const struct series *headline;
};

/* In the books' scratch arena. */
struct series_set series_read(struct books *books);
/* Fills the process's table of marks. */
void series_tabulate(const struct series_set *set, struct books *books);

/* The account's windows at all of the series' marks. */
void series_track(const struct series *series, const struct recording *recording,
                  const struct rec_account *account, struct rec_track *track);
/* The same after the warm-up, for a series that can be judged. */
void series_course(const struct series *series, const struct books *books,
                   const struct rec_account *account, struct course *course);
/* Iterations an hour after the warm-up. */
double series_pace(const struct series *series, const struct books *books);

/* A mark's place among all marks, by its number. False if it was merged and cannot be told. */
bool series_place(const struct series *series, uint64_t number, uint64_t *mark);
/* The index in `kept` of the first mark that came after this many of all marks. */
size_t series_kept_after(const struct series *series, uint64_t mark);

#endif
