/* The rule that says whether live amounts grow. docs/growth.md states it in words. */
#ifndef CMT_RULE_H
#define CMT_RULE_H

#include "common/arena.h"
#include "recording/format.h"
#include "report/growth.h"

enum {
    COURSE_POINTS = REC_WINDOWS + 2,
    LEAST_RISES = 3,
    MAX_SHIFT = 56, /* of sound windows: more would overflow */
};

/* The least that was live from each point to the next; at the last point, what was live there. */
struct course {
    size_t length;
    double at[COURSE_POINTS]; /* in iterations; rising */
    struct rec_amount low[COURSE_POINTS];
    /* If it first reused room after a free: at which iteration, and its count until then. */
    double refill_at;
    uint64_t refill_count;
    bool drains; /* it held nothing at some moment between its late points */
    double early_allocations, late_allocations; /* in each half, after the warm-up */
};

struct rate {
    double count, bytes;
};

/* Both must have the same points. The sum has no refill. */
void course_add(struct course *sum, const struct course *course);
bool course_grows(const struct course *course);
/* How often the floor of its count rises. */
size_t course_rises(const struct course *course);
struct rate course_rate(const struct course *course);
/* Gives the growth its sparkline. */
void course_draw(const struct course *course, struct growth *growth, struct arena *arena);

#endif
