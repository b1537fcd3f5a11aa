/* The part of a report that says what a device's memory was at one moment: at its peak, or when an
 * allocation failed. */
#ifndef CMT_REPORT_MEMORY_H
#define CMT_REPORT_MEMORY_H

#include "common/memory_kind.h"
#include "report/parting.h"

/* Blocks of one kind that are alike. A row with no name at all stands for the smallest rows. */
struct memory_row {
    const char *module; /* model.layers[*].mlp */
    const char *shape;  /* 8x256x512 */
    const char *dtype;
    struct parting place;
    uint64_t count, bytes;
};

struct memory_part {
    enum memory_kind kind;
    const char *pool; /* of a cache, and of blocks that are no tensors */
    uint64_t count, bytes;
    LIST(struct memory_row) rows; /* largest first; none for a cache or for rounding */
};

/* Live blocks that keep their pool from giving back segments that are largely free. */
struct pin {
    struct parting place;
    uint64_t count, bytes;
    uint64_t pinned_bytes; /* their share of what is free in those segments */
};

struct segment_use {
    uint64_t address, size;
    uint32_t pin;        /* from 1: its place in the pool's pins; or 0 */
    LIST(uint64_t) used; /* the offset and the length of each stretch that is in use */
};

struct pool_layout {
    const char *name;
    uint64_t reserved, in_use, largest_gap;
    uint64_t empty;                    /* in segments that hold no block */
    bool is_mapped;                    /* Its segments are pages, which it maps side by side. */
    LIST(struct pin) pins;             /* those that pin most first */
    LIST(struct segment_use) segments; /* by address; left out for most of many ranks */
};

struct breakdown {
    uint64_t time;
    uint64_t bytes;                 /* the sum of the parts */
    LIST(struct memory_part) parts; /* largest first */
    LIST(struct pool_layout) pools;
};

enum oom_cause {
    OOM_UNKNOWN,
    OOM_LEAK,
    OOM_FRAGMENTATION,
    OOM_CACHE,
    OOM_OTHER_PROCESSES,
    OOM_CAP,
    OOM_TOO_LARGE,
};

struct other_process {
    int pid;
    const char *name;
    uint64_t bytes;
};

/* How much of one kind, in one module, two peaks have. */
struct kind_change {
    enum memory_kind kind;
    const char *pool, *module;
    uint64_t bytes_before, bytes_after;
};

#endif
