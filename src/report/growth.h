/* The part of a report that is about iterations and time. */
#ifndef CMT_GROWTH_H
#define CMT_GROWTH_H

#include "common/vocabulary.h"
#include "report/trace.h"

enum growth_outcome {
    GROWTH_NONE, /* in a finding: its report is from before outcomes were told apart */
    GROWTH_GROWS,
    GROWTH_RISING, /* It cannot be told yet. */
    GROWTH_BOUNDED,
    GROWTH_DROPPED,
};

/* How a finding rises, after the warm-up. */
struct growth {
    const char *unit; /* "epoch", "pass of the loop at train.py:6" */
    bool inferred;    /* The unit is one of the program's loops, and not a mark. */
    bool conclusive;  /* It grows; a growth finding fails only then. */
    enum growth_outcome outcome;
    const char *doubt;                 /* why it does not fail, and what would settle that */
    uint64_t iterations;               /* that were judged */
    double count, bytes;               /* per iteration; "per_iteration" in JSON */
    double bytes_per_second;           /* as measured, however briefly */
    double bytes_per_hour;             /* 0 unless it rose for minutes */
    uint64_t piled_count, piled_bytes; /* at the top of the rise */
    bool held_at_exit;                 /* Only the Python interpreter's exit released it. */
    LIST(uint64_t) floor;              /* live bytes (or handles) over the run, for a sparkline */
    LIST(struct series_rate) other_series;
    uint32_t group; /* from 1: its place in the report's groups; or 0 */
    bool leads; /* it allocated what the program keeps, and the rest of its group hangs on that */
};

/* The blocks that the rise has added. */
static inline double growth_blocks(const struct growth *growth)
{
    return growth->count * (double)growth->iterations;
}

/* It rose in bytes only, as one buffer does that gets larger. */
static inline bool is_of_one_buffer(const struct growth *growth)
{
    return growth_blocks(growth) < 2;
}

struct series_rate {
    const char *unit;
    double count, bytes;
};

/* The findings of one cause. */
struct growth_group {
    const struct frame *site; /* their common user frame */
    const char *unit;
    double count, bytes; /* per iteration, in all */
};

/* A mark, or several older ones merged. */
struct mark_row {
    const char *label; /* trial#7 */
    uint64_t merged;   /* how many marks the row stands for, ending with this one */
    uint64_t time;
    uint64_t live_bytes, live_count, pool_bytes, peak_bytes;
    int64_t change; /* in live bytes since the row before */
};

struct mark_series {
    const char *name;
    uint64_t marks;
    bool headline;
    LIST(struct mark_row) rows;
};

struct forecast {
    int device;
    const char *unit;
    double iterations_left;
    double seconds_left; /* 0 if not known */
};

/* One curve of a timeline: a byte count for each of its times. */
struct curve {
    const char *pool;         /* a pool's use, */
    const struct frame *site; /* or a site's floor, or with neither a device's live bytes */
    enum resource resource;
    int device;
    LIST(uint64_t) bytes;
};

struct timeline {
    LIST(uint64_t) times;
    LIST(uint64_t) peaks; /* the most GPU bytes since the time before */
    LIST(struct curve) devices;
    LIST(struct curve) pools;
    LIST(struct curve) sites; /* the largest */
};

struct process_history {
    LIST(struct mark_series) series;
    LIST(struct forecast) forecasts;
    struct timeline timeline;
};

struct growth_summary {
    bool judged;
    const char *why_not; /* "only 2 marks" */
    uint64_t iterations; /* of the headline series; the least among processes that have one */
    const char *unit;
    LIST(struct growth_group) groups;
};

#endif
