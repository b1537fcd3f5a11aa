/* Brings what `top` shows up to date from the recordings' counters, which is far cheaper than to
 * analyse them again. Only amounts change: rates, marks and new stacks wait for an analysis. */
#ifndef CMT_TOP_COUNTERS_H
#define CMT_TOP_COUNTERS_H

#include "analysis/analysis.h"
#include "cli/commands/top_view.h"

/* Zeroed is empty. It points into one analysis's report and the view's sites. */
struct top_counters {
    struct arena arena;
    LIST(struct counted_process) processes;
    bool has_new_stacks;
};

/* The observer for the analysis, whose argument is the counters. */
analysis_observer top_counters_observe;
/* Gives the view the finished report, and ties each counter to the view's site for it. */
void top_counters_connect(struct top_counters *counters, struct top_view *view,
                          const struct report *report);
/* Returns false if a process has ended or cannot be read, which calls for a new analysis. */
bool top_counters_refresh(struct top_counters *counters, struct report *report);

#endif
