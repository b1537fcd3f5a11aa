/* Where the user's source calls backward(), seen from a loop in it. */
#ifndef CMT_BACKWARD_H
#define CMT_BACKWARD_H

#include "analysis/accounting.h"

enum backward_place {
    BACKWARD_UNKNOWN, /* There is no such loop, or a library runs it. */
    BACKWARD_ABSENT,
    BACKWARD_INSIDE,
    BACKWARD_AFTER, /* It gets the graph that the passes build together, as over a sequence. */
};

/* For the innermost loop of the user's Python around the call. */
enum backward_place backward_place_of(struct accounting *accounting, const struct trace *trace);

/* False if it is no graph, or has outlived a second backward(). */
bool may_await_backward(const struct rec_path *path);

/* Sets `awaits_backward` in the accounts that only such graphs hold. */
void find_graphs_of_one_step(struct accounting *accounting);

#endif
