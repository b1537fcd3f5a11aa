/* The arithmetic of windows, and of labels. The ledger and the analysis share it, since whoever
 * reads a recording must finish the catching up that the process put off. */
#ifndef CMT_MARK_WINDOWS_H
#define CMT_MARK_WINDOWS_H

#include "recording/format.h"

#include <stddef.h>

/* Merges neighbours by minimum, and zeroes the upper half. */
void windows_merge(uint32_t *counts, uint64_t *bytes, size_t windows);

/* The window of the series' latest mark. It must have one. */
static inline size_t series_last_window(const struct rec_series *series)
{
    return (size_t)((series->marks - 1) >> series->shift);
}

/* Books `live` at each mark of the series that came after the mark `since`. The track's shift must
 * not be above the series'. */
void track_catch_up(struct rec_track *track, const struct rec_series *series, uint64_t since,
                    struct rec_amount live);

/* The label without its trailing number: "trial" for "trial 7", "trial#7" and "trial_7". */
void series_name_of(const char *label, char name[REC_SERIES_NAME]);

#endif
