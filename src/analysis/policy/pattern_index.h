/* Finds the few patterns, among thousands, that may match a text. Each pattern is filed under four
 * consecutive bytes that every text that it matches must contain. */
#ifndef CMT_PATTERN_INDEX_H
#define CMT_PATTERN_INDEX_H

#include "common/arena.h"
#include "common/util.h"

#include <stdint.h>

/* These are positions in the array of patterns. */
typedef LIST(size_t) pattern_numbers;

/* The patterns are those of suppressions. The index lives in the arena. */
struct pattern_index *pattern_index_of(struct arena *arena, const char *const *patterns,
                                       size_t count);
/* Returns, once each, the patterns that may match any of the texts. A text may be null. The list is
 * valid until the next call. */
pattern_numbers pattern_candidates(struct pattern_index *index, const char *const *texts,
                                   size_t count);

#endif
