/* --max-peak. Its finding is a judgement, so it is made anew whenever a report is judged, and
 * neither a suppression nor a baseline accepts it. */
#ifndef CMT_PEAK_LIMIT_H
#define CMT_PEAK_LIMIT_H

#include "report/report.h"

void peak_limit_forget(struct report *report);
/* Adds one failing finding if any process was above the limit on any device. */
void peak_limit_apply(struct report *report, uint64_t limit);

#endif
