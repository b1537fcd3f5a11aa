/* Finds the findings that each suppression matches. Each frame is looked at once, however many
 * stacks have it, and is tried only on the patterns that may match it. */
#ifndef CMT_SUPPRESSION_MATCHES_H
#define CMT_SUPPRESSION_MATCHES_H

#include "analysis/policy/suppressions.h"

/* These are positions in the report's findings, in rising order. */
typedef LIST(size_t) finding_numbers;

/* Returns an array with a list for each suppression, in the arena. Limits play no part. */
finding_numbers *suppression_matches(struct arena *arena, const struct suppressions *suppressions,
                                     const struct report *report, const char *source_root);

#endif
