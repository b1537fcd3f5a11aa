/* The words for what memory is, at a peak or a failure. Texts are not yet escaped. */
#ifndef CMT_WORDING_MEMORY_H
#define CMT_WORDING_MEMORY_H

#include "report/report.h"

/* "saved activations", "CuPy's cache" */
const char *kind_text(struct arena *arena, enum memory_kind kind, const char *pool);
/* "train.c:12 in prefill, from main.c:30 in main" */
const char *parting_words(struct arena *arena, struct parting place);
/* A parting for each of its sites, as that stands among all the report's stacks. */
const struct parting *partings_of_change(struct arena *arena, const struct report *report,
                                         const struct peak_comparison *peak);

/* A part's rows of one module, or of one place where they have no module. */
struct row_group {
    const char *name;
    uint64_t count, bytes;
    const char *form; /* the shape and dtype of its largest row, or "" */
};

typedef LIST(struct row_group) row_groups;
/* Largest first. */
row_groups groups_of(struct arena *arena, const struct memory_part *part);

struct excess {
    const char *place;
    uint64_t bytes; /* beyond the most that any other process had from there at its own peak */
    bool is_alone;
};

/* Which of several processes peaks highest, and what it has that the others lack. */
struct highest_peak {
    const struct process *process; /* null unless one is above all the others */
    const char *sentence;
    LIST(struct excess) excesses; /* largest first */
};

struct highest_peak highest_peak_of(struct arena *arena, const struct report *report);

#endif
