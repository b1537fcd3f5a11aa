/* In a process that was joined late, every way into the tracer leads through this gate. It counts
 * the calls that are inside, so that the ledger can be closed once the last has left. */
#ifndef CMT_GATE_H
#define CMT_GATE_H

#include "common/lock.h"

#include <stdbool.h>

struct gate {
    _Atomic bool is_open;
    _Atomic long inside;
    struct lock lane; /* Its holder is inside too. */
};

extern __attribute__((visibility("hidden"))) struct gate gate;

void gate_open(void);
void gate_close(void);
bool gate_is_open(void);
bool gate_is_empty(void);

inline void gate_leave(void)
{
    gate.inside--;
}

/* False, with nothing to leave, if the gate is closed. */
inline bool gate_enter(void)
{
    if (!gate.is_open)
        return false;
    gate.inside++;
    if (gate.is_open)
        return true;
    gate_leave();
    return false;
}

/* The same for one thread at a time, so false says nothing about the gate. To leave is then a plain
 * store, where a count would wait until all that the call has recorded is in the cache. */
static inline bool gate_enter_lane(void)
{
    if (!gate.is_open || !lock_try(&gate.lane))
        return false;
    if (gate.is_open)
        return true;
    lock_release(&gate.lane);
    return false;
}

static inline void gate_leave_lane(void)
{
    lock_release(&gate.lane);
}

#endif
