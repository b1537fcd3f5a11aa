/* The .prom files among the outputs. Where there is one, --report-every refreshes only those: a
 * service wants fresh metrics every few seconds, but not a report in its log as often. */
#ifndef CMT_METRICS_H
#define CMT_METRICS_H

#include "cli/io/output.h"

bool metrics_are_wanted(const struct options *options);
/* Judges the report and replaces those files. */
void metrics_publish(const struct output *output, struct report *report);

#endif
