/* Text that is gathered in memory, to be written at once: ranks share a terminal. */
#ifndef CMT_DRAFT_H
#define CMT_DRAFT_H

#include "common/files/bytes.h"

#include <stdio.h>

struct draft {
    FILE *stream;
    struct bytes bytes; /* after draft_end; the caller frees its data */
};

FILE *draft_begin(struct draft *draft);
void draft_end(struct draft *draft);

#endif
