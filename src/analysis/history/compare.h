/* What changed between two points, by stack. */
#ifndef CMT_COMPARE_H
#define CMT_COMPARE_H

#include "report/report.h"

/* Sets after->comparison from what the two reports have unfreed. Stacks are matched by names, not
 * addresses, so the reports may be of different runs or builds. `before` must outlive `after`. */
void compare_reports(struct report *after, const struct report *before, const char *before_name,
                     const char *after_name);

/* Adds up the changes that have one stack, drops those that are none, and puts the largest rise
 * first. */
void comparison_settle(struct comparison *comparison);

/* The same for changes between two runs, whose lines an edit may have moved. */
void comparison_settle_runs(struct comparison *comparison);

#endif
