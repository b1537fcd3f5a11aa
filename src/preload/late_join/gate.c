#include "preload/late_join/gate.h"

#include "preload/system/events.h"

struct gate gate;

extern inline bool gate_enter(void);
extern inline void gate_leave(void);

static void forget_other_threads(void)
{
    gate.inside = 0;
    gate.lane = (struct lock){0};
}
ON_EVENT(PROCESS_FORKED, forget_other_threads);

void gate_open(void)
{
    gate.is_open = true;
}

void gate_close(void)
{
    gate.is_open = false;
}

bool gate_is_open(void)
{
    return gate.is_open;
}

bool gate_is_empty(void)
{
    return gate.inside <= 0 && !__atomic_load_n(&gate.lane.is_held, __ATOMIC_SEQ_CST);
}
