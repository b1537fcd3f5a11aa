/* The loops of a program that has no marks, inferred from the stacks that recur. */
#ifndef CMT_LOOPS_H
#define CMT_LOOPS_H

#include "analysis/growth/rhythm.h"

enum {
    LOOP_ITERATIONS = 20, /* with fewer, nothing is concluded */
};

/* Accounts that allocate equally often over the same stretch. */
struct loop {
    struct rhythm rhythm; /* of the one that names it */
    const struct trace *trace;
    const char *unit; /* made on first use */
    bool frees;       /* one of them frees what it allocates: this is a real loop */
    bool several;     /* they have more than one stack */
};

struct loops {
    LIST(struct loop) all; /* the rarest first */
};

/* A stretch in which one account, or several as one, allocated. */
struct stretch {
    uint64_t first, last; /* moments */
    uint64_t allocations;
    const struct rhythm *rhythm; /* null for several */
};

/* The loops around a stretch. Any may be null. */
struct setting {
    struct loop *real; /* the best clock among those that free */
    struct loop *unit; /* the one to give rates by */
    uint64_t period;   /* the stretch's allocations in each iteration of `unit`, if constant */
    bool has_run;      /* a real loop had enough iterations within the stretch */
};

struct loops loops_find(struct books *books);
struct setting loops_around(const struct loops *loops, const struct stretch *stretch);
/* The real loop that best stands for the program's iterations, or null. */
struct loop *loops_main(const struct loops *loops);
/* Whether a real loop of enough iterations began after this moment. */
bool loops_begin_after(const struct loops *loops, uint64_t moment);

/* "call at train.cu:27", in the report's arena. */
const char *loop_unit(struct loop *loop, struct arena *arena);
/* "train.cu:27" */
const char *place_of(const struct trace *trace, struct arena *arena);

#endif
