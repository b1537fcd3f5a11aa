/* Decides why an allocation failed. Something is the cause only if the request would have fitted
 * without it. docs/out-of-memory.md states the rules in words. */
#ifndef CMT_OOM_CAUSE_H
#define CMT_OOM_CAUSE_H

#include "analysis/memory/moment.h"

struct failed_request {
    const struct moment *moment;
    const struct rec_failure *record;
    const char *pool; /* that failed or that asked the driver for a segment, or null */
};

/* Completes a description that has its figures, its balance and its memory. Gives the hint, or
 * null.
 */
const char *find_cause(const struct failed_request *request, struct oom *oom);

#endif
