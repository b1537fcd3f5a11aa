/* One walk: it finds the Python names that hold the live blocks, and puts them in the recording.
 *
 * It runs none of the program's code, keeps no object alive, and starts no collection. If memory
 * runs out, only the holders are lost. */
#ifndef CMT_HOLDERS_WALK_H
#define CMT_HOLDERS_WALK_H

#include "ledger/ledger.h"

/* The names in the user's modules and in all frames are few, and are always searched. The rest of
 * the interpreter's objects are many, and are searched only for blocks that are still unexplained.
 */
enum walk_reach {
    REACH_NAMES,      /* never */
    REACH_FOR_PILES,  /* for those that pile up */
    REACH_EVERYTHING, /* for any */
};

struct walk_order {
    enum walk_reach reach;
    bool is_at_failure;
    bool is_inside_call; /* of a native function, and not between two bytecodes */
    bool is_at_exit;
    bool only_labels; /* It says what PyTorch's tensors are for, and not who holds them. */
};

struct walk_outcome {
    uint64_t names_time, rest_time; /* of the processor, in nanoseconds */
    bool met_backward;              /* or another operation, so graphs could not be read */
};

/* The caller holds the GIL, and no lock of the tracer's or an allocator's. */
struct walk_outcome walk_heap(struct ledger *ledger, struct walk_order order);

#endif
