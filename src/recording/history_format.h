/* The records behind growth: marks, their series, each account's windows, and the timeline.
 *
 * A window stands for 1 << shift ticks of a clock, and holds the least that an account had live at
 * any of them. When the windows are used up, neighbours merge. Each series of marks is a clock, and
 * so are an account's own allocations, for programs that have no marks.
 */
#ifndef CMT_HISTORY_FORMAT_H
#define CMT_HISTORY_FORMAT_H

#include <stdint.h>

/* clang-format off */
#define REC_HISTORY_TABLES(X) \
    X(SERIES, series, struct rec_series) \
    X(TRACKS, tracks, struct rec_track) \
    X(ALLOC_WINDOWS, alloc_windows, struct rec_alloc_windows) \
    X(MARKS, marks, struct rec_mark) \
    X(SAMPLES, samples, struct rec_sample)
/* clang-format on */

enum {
    REC_MAX_SERIES = 32,
    REC_SERIES_NAME = 200,
    REC_WINDOWS = 64,
    REC_ALLOC_WINDOWS = 48,
    REC_THREADS_SEEN = 128,
    REC_PREDECESSORS = 6,
    REC_MAX_SAMPLES = 256,
    REC_SAMPLED = 16, /* devices, and pools */
};

/* `first` and `last` count the marks of all series, from 1. The rest is of the first. */
struct rec_series_window {
    uint64_t first, last;
    uint64_t serial, time;
};

/* When there are too many series, the one with the fewest marks gives up its record. So a series
 * is known by its first mark, windows[0].first. */
struct rec_series {
    uint32_t sequence;
    uint32_t shift;
    uint64_t marks;
    uint64_t last_serial, last_time;
    char name[REC_SERIES_NAME];
    struct rec_series_window windows[REC_WINDOWS];
};

/* An account's windows on the clock of a series. They are brought up to date only when the account
 * is about to change, and not made while they would be all zero. */
struct rec_track {
    uint32_t sequence;
    uint32_t next;   /* the account's next track, which has a lower index */
    uint32_t series; /* its record */
    uint32_t shift;
    uint64_t first_mark;             /* of the series */
    uint64_t marks;                  /* of the series, that the windows cover */
    uint64_t last_count, last_bytes; /* at the last of those */
    uint32_t counts[REC_WINDOWS];
    uint64_t bytes[REC_WINDOWS];
};

/* An account's windows on its own clock, which ticks just before each of its allocations. Made at
 * the second. The lows of the latest window are in the account. */
struct rec_alloc_windows {
    uint32_t sequence;
    uint32_t shift;
    uint32_t used, reserved;
    uint64_t serials[REC_ALLOC_WINDOWS]; /* of each window's first allocation */
    uint32_t counts[REC_ALLOC_WINDOWS];
    uint64_t bytes[REC_ALLOC_WINDOWS];
    uint64_t waits[REC_ALLOC_WINDOWS]; /* of the process, before each window's first allocation */
};

/* How often a thread's allocation came straight after one of this other account's. */
struct rec_predecessor {
    uint32_t account, times;
};

/* The last part of each account, so it can gain fields. */
struct rec_account_history {
    uint64_t mark;           /* `live` has been as it is at every mark after this one */
    uint64_t changed_serial; /* the allocations of the process before its latest change */
    uint64_t latest_serial;  /* the account's last_serial, until a new allocation is counted here */
    uint64_t longest_gap;    /* between the serial numbers of two of its allocations in a row */
    uint64_t window_mask;    /* of its own windows: (1 << shift) - 1 */
    uint64_t low_count, low_bytes;
    uint64_t top_count, top_bytes; /* just after its latest allocation */
    /* Its first allocation that came after a free, and how many came before it; or 0. */
    uint64_t refill_serial, refill_count;
    /* A bit for each that opened a window, or made one of its first REC_THREADS_SEEN allocations.
     */
    uint64_t threads;
    uint32_t windows, track;
    /* How often its thread came to it from another account, and the first of those accounts. */
    uint64_t visits;
    struct rec_predecessor predecessors[REC_PREDECESSORS];
    uint64_t most_count, most_bytes; /* that it ever held */
    uint64_t largest_size;
    uint64_t enlargements; /* allocations that were larger than all before them */
    uint64_t regrowths;    /* those of them that came straight after the free of its only block */
    /* The waits of the process before its first and latest allocation, and its latest change. */
    uint64_t first_waits, last_waits, changed_waits;
    uint64_t exit_count, exit_bytes; /* what it held when Python's exit began to release it */
    /* Allocations that came straight after one of its own, and further on in that line of Python.
     */
    uint64_t continuations;
    int64_t last_instruction;
    /* The runs of its line, where a framework tells of its calls; and the latest of those calls. */
    uint64_t calls;
    uint32_t last_call, call_instruction;
};

/* A mark. Of a series' older marks ever fewer are kept; a vacant record has no number. */
struct rec_mark {
    uint32_t sequence, reserved;
    uint64_t first_mark; /* of its series */
    uint64_t number;     /* in its series, from 1 */
    uint64_t mark;       /* among all marks */
    uint64_t time;
    uint64_t live_bytes, live_count, pool_bytes;
    uint64_t peak_bytes; /* since the kept mark before it */
};

/* The state just after an allocation. Samples are thinned as the run lengthens, and are in no
 * order; a vacant one has no serial number. */
struct rec_sample {
    uint32_t sequence, reserved;
    uint64_t serial, time;
    uint64_t peak_bytes;                               /* since the sample before */
    uint64_t devices[REC_SAMPLED], pools[REC_SAMPLED]; /* live bytes, by record less 1 */
};

#endif
