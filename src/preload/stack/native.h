/* Captures the calling thread's native stack, and gives its index in the ledger. */
#ifndef CMT_NATIVE_H
#define CMT_NATIVE_H

#include "ledger/ledger.h"

/* Loads the unwinder, so the caller must hold no lock that a library's constructor could need. Any
 * number of threads may call it at once. */
void native_stack_prepare(void);
/* Call this after native_stack_prepare and before the first capture, and again in a forked child,
 * whose ledger is new. A fork waits for walks in progress, whose lock ranks before the ledger's. */
void native_stack_start(struct ledger *ledger, uint32_t depth);

/* The stack leaves out the tracer's own frames, and is 0 if there is none. This may change errno,
 * but never the state of dlerror. */
uint32_t native_stack(void);

/* Says whether the module at this address has a frame on the stack. The address may be null. */
bool native_stack_passes_through(const void *address);

/* Call these around each dlclose, since another module may take the addresses. They take no lock,
 * and may be called before the start. */
void native_stack_before_unload(void);
void native_stack_after_unload(void);
/* A tracer that does not see dlclose calls this instead, before its first capture. */
void native_stack_watch_loads(void);

#endif
