/* The program's own loops, which are the clock where it has no marks. */
#ifndef CMT_LOOPS_H
#define CMT_LOOPS_H

#include "analysis/growth/call_tree.h"
#include "analysis/growth/rise.h"
#include "analysis/history/alloc_clock.h"

/* An inner loop's passes are those of all its runs together. */
struct loop {
    const char *unit;         /* "pass of the loop at train.py:6"; in the report's arena */
    const struct loop *outer; /* the next one around it, or null */
    double passes;
    struct alloc_clock pacemaker; /* the account that tells how far the loop had got at a moment */
    uint64_t first, last;         /* moments */
    uint64_t allocations;
    uint64_t waits;             /* for the GPU, from the pacemaker's first allocation to its last */
    uint64_t busiest_temporary; /* the most allocations of one account that frees them, or 0 */
    bool came_round;    /* False if its source shows it, but no call there was entered twice. */
    bool trains;        /* It calls backward(). */
    bool generates;     /* Its passes extend one sequence's KV cache, token by token. */
    bool is_in_library; /* It is a library's own, or is in a model. */
    bool is_in_model;   /* It is inside forward(). */
};

/* The innermost loop around a node, or null. Each is worked out when it is first asked for. */
const struct loop *loop_around(struct accounting *accounting, struct call_node *node);

/* Whether its passes do more than allocate: they free temporaries, or wait for the GPU. */
static inline bool loop_works(const struct loop *loop)
{
    return loop->busiest_temporary || 2 * (double)loop->waits >= loop->passes;
}

/* How many passes were done at a moment. */
static inline double passes_by(const struct loop *loop, uint64_t moment)
{
    return loop->passes * allocations_by(&loop->pacemaker, moment) /
           (double)loop->pacemaker.allocations;
}

/* What the account held over the loop's passes, after the warm-up. */
struct levels loop_levels(const struct loop *loop, const struct accounting *accounting,
                          const struct rec_account *record);

#endif
