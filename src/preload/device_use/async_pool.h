/* What the driver's pool for cudaMallocAsync has reserved. To ask at each call would cost too much,
 * so it is asked when the program waits for the GPU, which is also when the pool shrinks. */
#ifndef CMT_ASYNC_POOL_H
#define CMT_ASYNC_POOL_H

/* The device's own pool has handed out a block. */
void async_pool_drawn_on(int device);
/* Any pool may have grown, or may shrink now. */
void async_pool_touched(void);

/* These keep errno. The second asks only if a pool has been used since the last wait. */
void async_pool_ask(void);
void async_pool_after_wait(void);

#endif
