/* Decides which entry of a baseline stands for which call path of a report. */
#ifndef CMT_PAIRING_H
#define CMT_PAIRING_H

#include "analysis/policy/call_paths.h"

/* Sets the match of each path that has one. The result says for each entry whether it was used. */
const bool *pair_with_entries(struct arena *arena, const struct baseline *baseline,
                              struct call_paths paths);

/* Says whether the path is larger than the entry, and grows in a way that the entry did not. */
bool has_begun_to_grow(const struct call_path *path, const struct baseline_entry *entry);
/* Orders by bytes and then by count, as qsort wants it. */
int compare_amounts(struct limits a, struct limits b);

#endif
