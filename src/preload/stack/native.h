/* The calling thread's native stack, as an index in the ledger. */
#ifndef CMT_NATIVE_H
#define CMT_NATIVE_H

#include "ledger/ledger.h"

/* Before the first capture, and again in a forked child, whose ledger is new and whose other
 * threads may have died in here: nothing that was remembered or locked may be relied on. */
void native_stack_start(struct ledger *ledger, uint32_t depth);

/* Without the tracer's own frames. 0 if there is none. May change errno; never dlerror's state. */
uint32_t native_stack(void);

/* A module may be about to go or has just gone: called both before and after each dlclose. */
void native_stack_forget(void);

#endif
