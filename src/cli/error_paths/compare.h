/* What a failed allocation changed: the faults of its run that the first run did not have. */
#ifndef CMT_ERROR_PATHS_COMPARE_H
#define CMT_ERROR_PATHS_COMPARE_H

#include "cli/error_paths/attempt.h"

/* Fills a zeroed report with those findings and notices. They point into the run's report. */
enum outcome compare_with_first_run(const struct attempt *attempt, const struct report *run,
                                    const struct report *first_run, struct report *results);

#endif
