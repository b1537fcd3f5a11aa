/* Finds the line of the user's source that keeps memory on a path: an append, a +=, a store or a
 * decorator. Where several lines might, and nothing tells them apart, it names none. */
#ifndef CMT_KEEP_LINE_H
#define CMT_KEEP_LINE_H

#include "analysis/accounting.h"

struct keep_line {
    const struct frame *site; /* or null */
    const char *value;        /* what the line keeps, if that is a plain name; or null */
    /* If it is a state that carries a graph: its path, which stands for the walk's, and the
     * function of which that begins with a local. They are in the report's arena, or null. */
    const char *path, *function;
    bool carries_itself;      /* The name gets a value that was computed from its last one. */
    bool is_endless_iterator; /* The line makes an itertools.cycle. */
    bool is_returned;         /* The name is a local that its function returns. */
};

/* `made` is where the blocks were allocated. It may be null. */
struct keep_line keep_line_find(struct accounting *accounting, uint32_t path,
                                const struct trace *made);

#endif
