/* How much of what was held at a failure had piled up, and was not needed for the work. */
#ifndef CMT_PILES_H
#define CMT_PILES_H

#include "analysis/memory/moment.h"

struct pile {
    uint64_t bytes;
    uint64_t needless_bytes; /* The rest is what one pass would hold in any case. */
    const char *hint;
};

/* The moment's tensors must have their kinds. */
struct pile pile_at(const struct moment *moment);

#endif
