/* A stream for a report. It writes a short one at once, since ranks share a terminal, and a long
 * one in pieces, so that it never lies in memory whole. */
#ifndef CMT_SPOOL_H
#define CMT_SPOOL_H

#include <stdbool.h>
#include <stdio.h>

struct spool {
    FILE *stream;
    char *buffer;
    int descriptor;
    int cause; /* the errno of the first write that failed */
};

FILE *spool_begin(struct spool *spool, int descriptor);
/* Leaves the descriptor open. Returns false, with errno set, if anything was not written. */
bool spool_end(struct spool *spool);

#endif
