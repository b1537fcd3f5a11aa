/* What analysis asks about iterations and time: growth, marks, and the blocks that options select.
 * For each recording the calls come in the order in which they stand here. */
#ifndef CMT_TRENDS_H
#define CMT_TRENDS_H

#include "analysis/books.h"

struct trends;

struct trends *trends_begin(struct report *report, const struct options *options);

/* Judges one recording: sets its leaders' growth and the process's trends, and prepares the
 * selection. The accounts' `unfreed` is not filled yet. Fails on a mark that is not there. */
bool trends_add(struct trends *trends, struct books *books, struct error *error);

/* Whether --from, --to or --older-than is in force, and whether they let a block through. */
bool trends_selecting(const struct trends *trends);
bool trends_selects(const struct trends *trends, const struct rec_block *block);
/* The block's `iteration` in a listing, in the report's arena, or null. */
const char *trends_iteration(struct trends *trends, const struct rec_block *block);
/* How many of the recording's marks belong to the warm-up; 0 if it has none. */
uint64_t trends_warmup_marks(const struct trends *trends);

/* The growth of a finding that had `so_far` (maybe null) and is joined by another leader's, of
 * another device or process. */
const struct growth *trends_join(struct trends *trends, const struct growth *so_far,
                                 const struct growth *more);

/* After the last recording, with all findings in the report. */
void trends_end(struct trends *trends);

#endif
