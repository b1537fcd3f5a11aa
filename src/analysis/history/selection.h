/* The blocks that --from, --to and --older-than choose, and the change between the two marks. */
#ifndef CMT_SELECTION_H
#define CMT_SELECTION_H

#include "analysis/history/series.h"

/* A mark as the user named it. With no series: the start of the run, or now. */
struct moment {
    const struct series *series;
    uint64_t number;
    uint64_t mark; /* its place among all marks */
    const char *label;
};

struct selection {
    struct moment from, to;
    uint64_t born_before; /* a time */
    bool is_empty;
};

bool selection_make(struct selection *selection, const struct series_set *set,
                    struct accounting *accounting, struct error *error);
bool selection_has(const struct selection *selection, const struct rec_block *block);
/* "allocated from trial#3 to trial#5", in the report's arena. */
const char *selection_describe(const struct selection *selection,
                               const struct accounting *accounting);
/* Adds what each account had live at the two marks. */
void selection_compare(const struct selection *selection, struct accounting *accounting,
                       struct comparison *comparison);

/* The mark of the series that ended, or will end, the iteration after this many of all marks. */
const char *iteration_label(const struct series *series, uint64_t mark, struct arena *arena);

#endif
