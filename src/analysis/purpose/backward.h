/* Where the user's source calls backward(), seen from a loop in it. */
#ifndef CMT_BACKWARD_H
#define CMT_BACKWARD_H

#include "analysis/accounting.h"

enum backward_place {
    BACKWARD_UNKNOWN, /* There is no such loop, or a library runs it. */
    BACKWARD_ABSENT,
    BACKWARD_INSIDE,
    BACKWARD_AFTER, /* So all the passes build one graph, as over the steps of a sequence. */
};

/* For the innermost loop of the user's Python around the call. */
enum backward_place backward_place_of(struct accounting *accounting, const struct trace *trace);

/* Sets `awaits_backward` in the accounts that only such graphs hold. */
void find_graphs_of_one_step(struct accounting *accounting);

#endif
