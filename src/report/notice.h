/* What a report has to say besides its findings. */
#ifndef CMT_NOTICE_H
#define CMT_NOTICE_H

#include "report/report.h"

/* Adds a notice unless the report has one with the same words. Returns it, valid until the next
 * is added. */
__attribute__((format(printf, 3, 4))) struct notice *
add_notice(struct report *report, enum notice_kind kind, const char *format, ...);

#endif
