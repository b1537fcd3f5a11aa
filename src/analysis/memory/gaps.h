/* How a pool's blocks lie in its segments. */
#ifndef CMT_GAPS_H
#define CMT_GAPS_H

#include "recording/format.h"

#include <stdbool.h>
#include <stddef.h>

struct extent {
    uint64_t address, size;
};

/* Sorts both arrays. With `joined`, segments that touch count as one, as mapped ones do. */
struct rec_pool_state pool_measure(struct extent *segments, size_t segment_count,
                                   struct extent *blocks, size_t block_count, bool joined);

#endif
