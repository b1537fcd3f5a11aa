/* Joins reports that were saved apart, as by the ranks of one job. */
#ifndef CMT_MERGE_H
#define CMT_MERGE_H

#include "report/report.h"

/* Both must live in the whole's arena; the part's own is not allocated from. The part is used up.
 */
void report_merge(struct report *whole, struct report *part);
/* Before a report takes in blocks that its selection does not describe: a notice replaces that. */
void report_widen(struct report *report);

#endif
