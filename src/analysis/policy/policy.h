/* Decides which of a report's findings fail, and gives the verdict. It needs only the report, so
 * one that was saved as JSON can be judged again by other rules. */
#ifndef CMT_POLICY_H
#define CMT_POLICY_H

#include "analysis/policy/baseline.h"
#include "analysis/policy/suppressions.h"
#include "common/options/options.h"

struct policy {
    const struct options *options;
    bool fails[KIND_COUNT];
    struct suppressions suppressions;
    struct baseline baseline;
};

/* Reads the files that the options name. The policy lives in the arena, and must outlive the
 * reports that it judges. */
bool policy_load(struct policy *policy, struct arena *arena, const struct options *options,
                 struct error *error);

/* Judges the report, forgetting any earlier judgement. */
void policy_apply(const struct policy *policy, struct report *report);
/* Sorts the findings and gives the verdict, taking as they are which findings fail and which
 * notices block. */
void policy_conclude(struct report *report);
/* Whether all was seen that the policy asks for. A report that failed may be incomplete too. */
bool report_is_complete(const struct report *report);

#endif
