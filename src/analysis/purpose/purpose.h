/* What the user's source and names say that a loop is for. A loop that loads a model makes the same
 * calls as one that leaks, so only they can tell the two apart. */
#ifndef CMT_PURPOSE_H
#define CMT_PURPOSE_H

#include "analysis/accounting.h"

enum {
    LEAST_PASSES = 3, /* in which something can be seen to pile up */
    MOST_LAYERS = 256,
    MOST_TENSORS = 4096, /* of one model */
};

/* The line of the innermost loop's body that the call was made under; null if the source shows no
 * loop. */
const struct frame *line_in_loop(struct accounting *accounting, const struct trace *trace);
/* Whether the call was made in a loop that has repeated the account's allocation. */
bool is_in_loop_of(struct accounting *accounting, const struct trace *trace,
                   const struct account *account);
/* Whether the line's innermost loop counts units of work, and the call was made in that loop. */
bool is_in_loop_of_work(struct accounting *accounting, const struct frame *line,
                        const struct trace *trace);
bool is_in_comprehension(const struct trace *trace);

/* Whether its loop ran once, and only made a block for each item of a collection or a model. */
bool fills_collection(struct accounting *accounting, const struct account *account);

/* Whether a native loop ran once, and did nothing but store a new block in each element. */
bool fills_array(struct accounting *accounting, const struct account *account);

enum purpose {
    PURPOSE_UNKNOWN,
    PURPOSE_LAYERS, /* It went once through the parts of a model, to load or to run them. */
    PURPOSE_WORK,   /* No pass needs the blocks of those before it. */
};

/* Of the loops around the account's allocations. */
enum purpose purpose_of(struct accounting *accounting, const struct account *account);

/* Whether a container with this name holds the parts of one model, as `layers` does. */
bool names_model_parts(const char *name);

#endif
