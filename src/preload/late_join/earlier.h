/* What the process had before tracing began: its contexts, and the frameworks' blocks and segments.
 * These are booked with no stack. The gate must be open, and the thread outside the tracer. */
#ifndef CMT_EARLIER_H
#define CMT_EARLIER_H

#include "preload/pools/pool.h"

/* Lets the hooks learn of the primary contexts. False if there is none. */
bool earlier_meet_contexts(void);

/* The caller has the GIL. */
void earlier_book_blocks(void);
/* This takes the place of pool_on_free. The free of an earlier block may overtake its booking. */
bool earlier_on_pool_free(struct pool_ref *pool, uint64_t address);
/* So may cuMemFree, by which a pool gives back a segment. */
void earlier_note_driver_free(uint64_t address);

/* Puts all else that the driver charges on the balance sheet. */
void earlier_take_balance(void);

#endif
