/* Groups findings as a baseline knows them: by the blamed line and the user's lines that called it.
 */
#ifndef CMT_CALL_PATHS_H
#define CMT_CALL_PATHS_H

#include "analysis/policy/baseline_file.h"
#include "report/report.h"

struct call_path {
    struct baseline_entry seen; /* This is the entry that would be written for it. */
    LIST(struct finding *) findings;
    bool failing;
    double blocks_per_iteration;
    const char *line; /* This text is equal for the paths that blame the same line. */
    /* The baseline sets these two. */
    const struct baseline_entry *match;
    bool is_exact_match; /* The callers and the text of the line are the entry's. */
};

struct call_paths {
    struct call_path **items;
    size_t count;
};

/* The findings must have their fingerprints. The result lives in the arena. */
struct call_paths call_paths_of(struct arena *arena, struct report *report);

#endif
