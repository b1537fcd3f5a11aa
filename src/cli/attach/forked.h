/* Finds the recordings of the children that a joined process has forked. A child that has ended is
 * no longer in /proc, but its recording lies beside its parent's and names that parent. */
#ifndef CMT_ATTACH_FORKED_H
#define CMT_ATTACH_FORKED_H

#include "common/arena.h"
#include "common/options/options.h"

/* Adds those that began at `since` or later, in nanoseconds since 1970. A path may then be in the
 * list twice. */
void forked_add_recordings(struct arena *arena, struct option_list *recordings, uint64_t since);

#endif
