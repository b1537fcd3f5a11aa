/* Judges a report by a baseline, and makes a baseline from a report. */
#ifndef CMT_BASELINE_H
#define CMT_BASELINE_H

#include "analysis/policy/baseline_file.h"
#include "report/report.h"

/* Excuses the findings that have an entry, and lists in the report the entries that are left over.
 * With `sizes`, a finding must also be no larger than its entry. */
void baseline_apply(const struct baseline *baseline, struct report *report, bool sizes);

/* Makes the entries for the report's failing findings, sorted, in the report's arena. With
 * `only_add`, every entry of `old` stays as it is, and only the missing ones are added. */
struct baseline baseline_of(struct report *report, const struct baseline *old, bool only_add);

/* Returns the name of a lost binary that has a frame of the user's in a failing finding, or null.
 * Such a finding cannot be told from others, so no entry can be made for it. */
const char *baseline_lost_binary(const struct report *report);

#endif
