/* The records from which a past state of a device is rebuilt: its peak, or a failed allocation.
 *
 * Nothing is copied at such a moment. Its blocks are those that are still live and no younger than
 * it, and those that were saved as they were freed.
 */
#ifndef CMT_MOMENT_FORMAT_H
#define CMT_MOMENT_FORMAT_H

#include "common/memory_kind.h"

#include <stdint.h>

/* clang-format off */
#define REC_MOMENT_TABLES(X) \
    X(MOMENTS, moments, struct rec_moment) \
    X(SAVED_BLOCKS, saved_blocks, struct rec_saved_block) \
    X(LABELS, labels, struct rec_label) \
    X(BLOCK_LABELS, block_labels, struct rec_block_label) \
    X(LAYERS, layers, struct rec_layer)
/* clang-format on */

enum {
    REC_OTHERS_NAMED = 4
};

struct rec_other_process {
    uint32_t pid;  /* as NVML knows it */
    uint32_t name; /* text */
    uint64_t bytes;
};

/* A device has one for its peak, one for the driver's latest failure and one for a pool's. The host
 * has the last two. The peak is the moment with the most `bytes` and, among such moments, with the
 * most in use. */
struct rec_moment {
    uint32_t sequence;
    int32_t device;         /* NO_DEVICE for the host */
    uint32_t failure;       /* none for a peak */
    uint32_t round;         /* It rises whenever the record is given to a later moment. */
    uint64_t serial, time;  /* of the latest allocation before it */
    uint64_t bytes;         /* in blocks, further contexts and a peak's cudaMallocAsync cache */
    uint64_t context_bytes; /* what the device's contexts cost, apart from the first */
    /* The rest is of a failure. */
    uint64_t cap;     /* the most that the pool was allowed to reserve, or 0 */
    uint32_t balance; /* the sample that was taken then */
    uint32_t others_count;
    uint64_t others_bytes; /* of all the other processes that NVML lists */
    struct rec_other_process others[REC_OTHERS_NAMED]; /* the largest */
};

enum rec_saved_flag {
    SAVED_HANDED_OVER = 1 << 0, /* Another thread freed it than the one that allocated it. */
};

/* A block that was live at a moment and has gone since. It counts only if its round is the
 * moment's. */
struct rec_saved_block {
    uint32_t sequence;
    uint32_t moment, round;
    uint32_t account, label;
    uint32_t flags; /* enum rec_saved_flag */
    uint64_t address, size, serial;
};

/* What a look at the program's PyTorch objects found in some blocks of one account. All up to
 * `bytes` tells one label from another. */
struct rec_label {
    uint32_t sequence;
    uint32_t account;
    uint32_t kind;         /* enum memory_kind */
    uint32_t layer;        /* of a parameter or a buffer, and of what belongs to a parameter */
    uint32_t shape, dtype; /* text */
    uint64_t bytes;        /* of each block, that its tensors use */
    uint64_t count;        /* the most such blocks that one look found */
};

/* The label that a block was last given. Indexed like the blocks. */
struct rec_block_label {
    uint32_t sequence;
    uint32_t label;
    uint64_t serial; /* of the block, since its slot may be another's by now */
};

/* A torch.nn.Module, together with those that differ from it only in an index. */
struct rec_layer {
    uint32_t sequence;
    uint32_t parent;  /* It has a lower index. */
    uint32_t name;    /* text: an attribute of the parent, "*" for an index, or a root's variable */
    uint32_t forward; /* a Python line: the first of its forward method */
};

#endif
