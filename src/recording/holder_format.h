/* The records that say which Python names hold the blocks. A walk through the interpreter's objects
 * makes them, now and then; walks are numbered from 1. */
#ifndef CMT_HOLDER_FORMAT_H
#define CMT_HOLDER_FORMAT_H

#include "common/holder_kind.h"

#include <stdint.h>

/* clang-format off */
#define REC_HOLDER_TABLES(X) \
    X(WALKS, walks, struct rec_walks) \
    X(PATHS, paths, struct rec_path) \
    X(HOLDINGS, holdings, struct rec_holding) \
    X(BLOCK_PATHS, block_paths, struct rec_block_path)
/* clang-format on */

/* Record 1 of its table, once there has been a walk. Times are in nanoseconds. */
struct rec_walks {
    uint32_t sequence;
    uint32_t count;
    uint64_t time;                        /* that all of them took */
    uint64_t longest_time, longest_count; /* of the longest, and the objects that it met */
};

enum rec_name_kind {
    NAME_NONE,
    NAME_GLOBAL,    /* The scope is its module's file. */
    NAME_LOCAL,     /* The scope is the first line of its function. */
    NAME_ENCLOSED,  /* In a closure or a default argument; the scope is as for a local. */
    NAME_ATTRIBUTE, /* The scope is the file and the name of its owner's class. */
    NAME_CACHED,    /* A function under lru_cache; the scope is its first line. */
    NAME_KINDS,
};

/* A name on a path, by which the line that keeps the memory may be found in the source. */
struct rec_name {
    uint32_t text;
    uint32_t kind;  /* enum rec_name_kind */
    uint32_t scope; /* a Python line */
};

enum rec_path_flag {
    /* What the path is. */
    PATH_PILES = 1 << 0, /* It stands for the entries of a container. */
    PATH_DEQUE = 1 << 1, /* That container is a deque with a maxlen, */
    PATH_CACHE = 1 << 2, /* or an lru_cache. */
    /* What became of it. */
    PATH_OUTGREW = 1 << 8,       /* Its entries came to hold ever more blocks each. */
    PATH_GRAPH_WATCHED = 1 << 9, /* Its graph of many passes was alive when last looked at. */
    PATH_GRAPH_UNUSED = 1 << 10, /* Such a graph was dropped with no backward() in between. */
};

/* A way from a name to some blocks. All up to `bound` tells one path from another. */
struct rec_path {
    uint32_t sequence;
    uint32_t text;            /* as Python would be written: trainer.callbacks[0].seen[*] */
    uint32_t function;        /* text: the function of which the first name is a local */
    uint32_t way;             /* enum hold_way */
    struct rec_name names[2]; /* the innermost, and if that is a library's, the user's before it */
    uint64_t bound;           /* how many entries its container can have, or 0 */
    uint32_t flags;           /* enum rec_path_flag */
    uint32_t backwards;       /* the calls of backward() that the watched graph has outlived */
    uint64_t first_count,
        first_entries;               /* its blocks and its container's entries, when first seen */
    uint64_t most_count, most_bytes; /* at the walk at which it held most */
    uint64_t entries, passes;        /* likewise; passes are the forward passes in its graph */
};

/* What a path held of one account, at the walk that found most of that account; or what it held
 * at a failed allocation. Of an account's or a failure's holdings, those of the latest walk count.
 */
struct rec_holding {
    uint32_t sequence;
    uint32_t account, failure; /* one of them is none */
    uint32_t path;
    uint32_t walk, reserved;
    uint64_t count, bytes;
};

/* The holder that was last found for a block. Indexed like the blocks. */
struct rec_block_path {
    uint32_t sequence;
    uint32_t path;
    uint64_t serial; /* of the block, since its slot may be another's by now */
};

#endif
