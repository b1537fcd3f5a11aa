/* What a report has to say besides its findings. */
#ifndef CMT_NOTICE_H
#define CMT_NOTICE_H

#include "report/report.h"

/* Adds a notice unless the report has one with the same words. Returns it, valid until the next
 * is added. */
__attribute__((format(printf, 3, 4))) struct notice *
add_notice(struct report *report, enum notice_kind kind, const char *format, ...);

/* Says, once in a report, that the kernels which the simulator skipped may explain the trouble. */
void blame_skipped_kernels(struct report *report, const char *trouble);

/* Whether it leaves out some blocks or inputs, so that what grows may be among them. */
bool report_leaves_out(const struct report *report);
/* Whether a judged report shows all of every process, so that a leak that it lacks is fixed. */
bool report_saw_every_end(const struct report *report);

#endif
