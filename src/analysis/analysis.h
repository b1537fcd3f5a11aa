/* Recordings in, a report out: symbols, blame, findings and growth. Policy comes after. */
#ifndef CMT_ANALYSIS_H
#define CMT_ANALYSIS_H

#include "common/options/options.h"
#include "recording/reader.h"
#include "report/report.h"

struct analysis;

/* Starts to fill the report, which may be zeroed or hold what JSON reports gave. */
struct analysis *analysis_begin(struct report *report, const struct options *options);
/* From now on, the observer is shown each recording's accounts once they are judged. */
struct accounting;
typedef void analysis_observer(void *argument, const struct accounting *accounting);
void analysis_observe(struct analysis *analysis, analysis_observer *observer, void *argument);
/* The recording may be closed afterwards. Each module's symbols are read once for all recordings.
 * Fails only on what the options ask, such as a mark that the recording does not have. */
bool analysis_add(struct analysis *analysis, const struct recording *recording,
                  struct error *error);
/* Completes the report and frees the analysis. */
void analysis_end(struct analysis *analysis);

#endif
