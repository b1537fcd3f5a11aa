/* Python stacks for blocks that a framework allocates on threads of its own, where no line of the
 * user's is running. PyTorch's backward() has its own way, in python/stack.h. */
#ifndef CMT_LENT_STACKS_H
#define CMT_LENT_STACKS_H

#include "common/pools/table.h"

#include <pthread.h>
#include <stdint.h>

/* The stack that a block gets in place of the thread's own, or 0. The thread is inside a hook. */
uint32_t lent_stack(enum pool_stack whose);

/* For POOL_CALLERS_STACK, around a call whose work other threads do. The first returns what the
 * second takes. */
int lend_stack_to_workers(void);
void lend_stack_no_more(int loan);

/* For POOL_STARTERS_STACK: from now on, notes where Python starts each of its threads. */
void lend_stacks_to_new_threads(void);
/* From now on, the thread counts as started where the running Python file was called. */
void lend_callers_stack_to(pthread_t thread);

#endif
