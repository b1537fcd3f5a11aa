/* What changed between the peaks of two reports, by kind and by site. */
#ifndef CMT_COMPARE_PEAKS_H
#define CMT_COMPARE_PEAKS_H

#include "report/report.h"

/* Of each report it takes the process with the highest peak. Null if the two peaks are equal. */
const struct peak_comparison *compare_peaks(struct arena *arena, const struct report *before,
                                            const struct report *after);

#endif
