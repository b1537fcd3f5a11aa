/* Findings that rise for one cause form a group. */
#ifndef CMT_CAUSES_H
#define CMT_CAUSES_H

#include "report/report.h"

/* Gives a group to each of the report's rising findings that has none yet. */
void group_by_cause(struct report *report);

/* The growth of a finding that had `so_far`, which may be null, and is joined by more. */
struct growth *growth_join(struct arena *arena, const struct growth *so_far,
                           const struct growth *more);

#endif
