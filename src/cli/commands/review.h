/* The report of a run that is not ours to start: what `report` and `check INPUT` share. */
#ifndef CMT_REVIEW_H
#define CMT_REVIEW_H

#include "cli/command.h"

/* Returns the status: as a gate the verdict's, else 0 unless something went wrong. */
int review(struct invocation *invocation, int descriptor, bool as_gate);

#endif
