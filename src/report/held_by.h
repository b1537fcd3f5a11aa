/* The part of a finding that says which Python names hold its blocks. */
#ifndef CMT_HELD_BY_H
#define CMT_HELD_BY_H

#include "common/arena.h"
#include "common/holder_kind.h"
#include "report/trace.h"

struct held_by {
    const char *path;     /* as Python would be written: trainer.callbacks[0].seen[*] */
    const char *function; /* of which the first name is a local, or null */
    enum hold_way through;
    uint64_t count, bytes;
    const struct frame *site; /* the line that keeps them, or null */
    uint64_t passes;          /* the forward passes in its autograd graph, or 0 */
    uint64_t bound;           /* the most entries that its container can have, or 0 */
    const char *description;  /* "through its autograd graph (150 forward passes)", or null */
    const char *hint;
};

/* What it cost a process to find its holders. Times are in nanoseconds. */
struct walks {
    uint64_t count, time;
    uint64_t longest, longest_objects;
};

typedef LIST(struct held_by) held_by_list;

/* Adds to the entry with the same path and way, if there is one. */
void held_by_add(struct arena *arena, held_by_list *list, const struct held_by *more);
/* Largest first. */
void held_by_sort(held_by_list *list);
/* The line that keeps most of the memory, or null. */
const struct frame *held_by_site(const held_by_list *list);

#endif
