/* Decides when to look for the holders of the blocks, and gets a thread to do it.
 *
 * A hook never takes the GIL. It asks Python to call back between two bytecodes of the main thread,
 * and since that may be blocked, a hook on another thread also starts a short-lived thread that
 * waits for the GIL. All of these keep errno. */
#ifndef CMT_HOLDERS_H
#define CMT_HOLDERS_H

#include "common/util.h"
#include "ledger/ledger.h"

#include <stdatomic.h>

extern __attribute__((visibility("hidden"))) _Atomic bool holders_are_due;
void holders_attend(void);

/* For any hook, once the block is booked. */
static inline void holders_after_alloc(const struct call_facts *call)
{
    if (RARELY(atomic_load_explicit(&holders_are_due, memory_order_relaxed)) && call->where.python)
        holders_attend();
}

void holders_after_failure(const struct failed_alloc *failure);
/* A framework's pool is used for the first time. */
void holders_notice_pool(const char *name);
void holders_before_backward(void);
/* For a hook that is called with the GIL and with no lock: a walk that is due is made at once. */
void holders_serve(void);

/* These ask for a look at PyTorch's tensors. The first is for any hook. The second waits for the
 * GIL, on a thread that is about to start backward(). */
void holders_look_soon(void);
void holders_look_now(void);

/* For the program's own request, on a thread that has no GIL. It ignores the budget. */
void holders_find_now(void);

/* For a tracer that joins late. It runs the task with the GIL, unless Python has begun to exit. */
void holders_run_with_gil(void (*task)(void));
/* Once no hook runs any more. It is to be repeated until it says that nothing uses the ledger. */
bool holders_stop(void);

#endif
