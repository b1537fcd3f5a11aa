/* Generates loop programs from a seed. A program is a few habits, each at a line of its own. */
#ifndef PROGRAMS_H
#define PROGRAMS_H

#include "rig.h"

enum {
    MOST_HABITS = 8,
    MOST_HELD = 4096,
};

enum nature {
    HARMLESS,
    STEADY_LEAK,
};

struct habit {
    const struct habit_kind *kind;
    uint32_t line;
    uint64_t size;
    uint32_t number, limit;   /* what they mean is up to the kind */
    struct series_rate exact; /* the rate that must be reported; no count if it has no one rate */
    uint64_t held[MOST_HELD];
    uint32_t first, end; /* a queue in `held` */
};

struct program {
    struct rig *rig;
    uint64_t random;
    uint32_t iterations, iteration;
    struct habit habits[MOST_HABITS];
    size_t habit_count;
};

struct habit_kind {
    const char *name;
    enum nature nature;
    void (*iterate)(struct program *program, struct habit *habit);
};

/* Makes the program of this seed and runs it in the rig. With marks or not, it does the same. */
void program_run(struct program *program, struct rig *rig, uint64_t seed, bool marks);

#endif
