/* The blocks in quarantine: the program has freed them, but the driver has not been told. Each
 * context has its own queue, because a free waits for the work of its block's context. */
#ifndef CMT_HELD_BLOCKS_H
#define CMT_HELD_BLOCKS_H

#include "common/vocabulary.h"
#include "preload/driver/cuda_abi.h"

struct held_block {
    uint64_t address, size;
    CUcontext context;
    int device;
    enum resource resource;
    bool outlives_context; /* as stream-ordered memory does */
    bool may_be_in_use;    /* Its free did not wait for the context's work. */
};

/* Whether the process has ever held a block, and whether it holds one now. They take no lock. */
bool held_ever(void);
bool held_any(void);
bool held_any_managed(void);

bool held_add(const struct held_block *block);
/* Copies the block that contains the address. False if there is none. */
bool held_find(uint64_t address, struct held_block *found);

/* These two take a block out of the quarantine, and the caller frees it. The first takes the
 * context's oldest while its queue is over the budget. The second takes any that `wanted` accepts.
 */
bool held_take_excess(CUcontext context, uint64_t budget, struct held_block *taken);
bool held_take(bool (*wanted)(const struct held_block *block), struct held_block *taken);

/* The driver has freed the context's blocks. */
void held_end_context(CUcontext context);

/* What the driver charges on the device for pages on which only held blocks lie. */
uint64_t held_charge(int device);
/* By how much they lower the free memory that cuMemGetInfo gives. */
uint64_t held_from_free_memory(int device);

#endif
