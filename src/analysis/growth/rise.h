/* The shape of what an account held over the passes of a loop. docs/growth.md states the rule in
 * words. Nothing here knows what the account is, or where the passes come from. */
#ifndef CMT_RISE_H
#define CMT_RISE_H

#include "common/arena.h"
#include "recording/format.h"
#include "report/growth.h"

enum {
    LEVEL_POINTS = MAX(REC_WINDOWS, REC_ALLOC_WINDOWS) + 2, /* with a run's start and its end */
    LEAST_STEPS = 3,                                        /* Fewer steps are no rise at all. */
    LOOP_PASSES = 20, /* A shorter loop may only go through a list of things to set up. */
};

/* The least that was held from each point to the next. */
struct levels {
    size_t length;           /* at least 1 */
    double at[LEVEL_POINTS]; /* in passes; in order */
    struct rec_amount low[LEVEL_POINTS];
    double end;          /* the loop's last pass */
    double window;       /* the passes that one point stands for */
    double enlargements; /* how often the bytes can have risen without the count */
};

/* Each is nearer to growth than the one before. */
enum rise_shape {
    RISE_NONE,
    RISE_DROPPED, /* It climbed for many passes, and fell back. */
    RISE_SLOWING,
    RISE_TOO_SHORT,
    RISE_STEADY,
};

struct points {
    size_t items[LEVEL_POINTS], count;
};

struct rise {
    enum rise_shape shape;
    bool is_regular;           /* Its steps lie on a straight line. */
    bool in_bytes;             /* The bytes show it better than the count. */
    double steps;              /* the passes in which it rose */
    struct points rate_points; /* that its present rate is taken from */
};

struct rate {
    double count, bytes;
};

void levels_append(struct levels *levels, double at, struct rec_amount low);
/* Adds what `part` held at each of the sum's points. */
void levels_add(struct levels *sum, const struct levels *part);
/* Gives the growth its sparkline. */
void levels_draw(const struct levels *levels, struct growth *growth, struct arena *arena);

struct rise rise_of(const struct levels *levels, double threads);
/* The highest climb without a fall, if it went on for many passes and half of one thread's part of
 * it was then dropped. */
struct rise dropped_pile(const struct levels *levels, double threads);
/* What is added in each pass. The levels must have the points of those that the rise is of. */
struct rate rise_rate(const struct rise *rise, const struct levels *levels);

#endif
