/* What the driver's stream-ordered pools have reserved, that of graphs included. To ask at each
 * call would cost too much, so they are asked when they may have shrunk, and before the peak rises
 * by much. */
#ifndef CMT_ASYNC_POOL_H
#define CMT_ASYNC_POOL_H

#include "ledger/ledger.h"

/* All of these keep errno. */

/* A pool has handed out a block. The pool is null unless the program named it. */
void async_pool_drawn_on(int device, void *pool);
/* For a block of any kind. */
void async_pool_before_booking(const struct new_block *block);
/* A block has gone back to a pool, which may shrink at the next wait. */
void async_pool_refilled(void);
/* Nothing is asked between these two, which go around the driver's call. */
void async_pool_begin_destroy(void *pool);
void async_pool_end_destroy(void);

void async_pool_ask(void);
/* Asks only if a pool has been used since the last wait. */
void async_pool_after_wait(void);

#endif
