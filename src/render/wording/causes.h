/* The findings of each cause of growth taken together, and what the last line says of them. */
#ifndef CMT_WORDING_CAUSES_H
#define CMT_WORDING_CAUSES_H

#include "report/report.h"

struct cause_summary {
    LIST(const struct finding *) findings; /* largest first */
    const struct finding *largest;         /* among those that fail, if any does */
    const struct finding *place;           /* The cause is shown where the report has this one. */
    enum resource resource; /* what its figures count: memory if it has any, else handles */
    uint64_t height;
    double rate;
};

struct cause_list {
    struct cause_summary *items; /* those that fail first, and then the largest */
    size_t count;
};

bool belongs_to_a_cause(const struct finding *finding);
struct cause_list causes_of(struct arena *arena, const struct report *report);

/* "4.5 MiB for each pass of the loop at train.py:6" */
const char *cause_rate_text(struct arena *arena, const struct cause_summary *cause);

/* "growth (675 MiB, +4.5 MiB each step)" */
const char *failing_growth_text(struct arena *arena, const struct report *report);
/* "No growth in 150 steps", what is still rising, or "". */
const char *growth_outcome_text(struct arena *arena, const struct report *report);

#endif
