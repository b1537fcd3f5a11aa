/* The processes of a run that a periodic look must read: those that ran at the look before, and
 * those that have started since. So a look costs no more for all the workers that came and went. */
#ifndef CMT_RECENT_H
#define CMT_RECENT_H

#include "cli/watch/roster.h"

/* Zeroed is before the first look. */
struct recent_members {
    size_t seen;          /* how many of the roster's members have been read at least once */
    LIST(size_t) running; /* their places in the roster */
    struct arena arena;
};

void recent_members_collect(struct recent_members *recent, const struct roster *roster,
                            struct inputs *inputs);

#endif
