/* What analysis asks about iterations and time: growth, marks, and the blocks that options select.
 * For each recording the calls come in the order in which they stand here. */
#ifndef CMT_ITERATIONS_H
#define CMT_ITERATIONS_H

#include "analysis/accounting.h"

struct iterations;

struct iterations *iterations_begin(struct report *report, const struct options *options);

/* Judges one recording: sets its leaders' growth and the process's history, and prepares the
 * selection. The accounts' `unfreed` is not filled yet. Fails on a mark that is not there. */
bool iterations_judge(struct iterations *iterations, struct accounting *accounting,
                      struct error *error);

/* Whether --from, --to or --older-than is in force, and whether they let a block through. */
bool iterations_selecting(const struct iterations *iterations);
bool iterations_selects(const struct iterations *iterations, const struct rec_block *block);
/* The block's `iteration` in a listing, in the report's arena, or null. */
const char *iterations_label(struct iterations *iterations, const struct rec_block *block);
/* How many of the recording's marks belong to the warm-up; 0 if it has none. */
uint64_t iterations_warmup_marks(const struct iterations *iterations);

/* After the last recording, with all findings in the report. */
void iterations_end(struct iterations *iterations);

#endif
