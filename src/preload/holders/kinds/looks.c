#include "preload/holders/kinds/looks.h"

#include "preload/holders/holders.h"
#include "preload/holders/walk.h"
#include "preload/process/tracer.h"
#include "preload/system/events.h"

/* The looks may take this much of a run, or while that is more, an allowance. Those around a
 * backward() see most, and are the last to be left out. */
enum {
    RUN_PER_LOOK_TIME = 500,
    ALLOWANCE_NS = 500000000,
    ALLOWANCE_FOR_BACKWARD_NS = 2000000000,
    LEAST_RISE = 1 << 20,
    RISE_PER_LOOK = 4, /* by a quarter */
};

_Atomic uint64_t looks_due_bytes[REC_MAX_DEVICES];

static struct {
    _Atomic uint64_t backwards;
    _Atomic bool has_risen, is_for_backward;
    _Atomic uint64_t spent, latest_time;
} looks;

static void forget_looks(void)
{
    looks = (__typeof__(looks)){0};
    for (size_t device = 0; device < REC_MAX_DEVICES; device++)
        looks_due_bytes[device] = 0;
}
ON_EVENT(TRACER_STOPPED, forget_looks);

static bool can_afford(uint64_t allowance)
{
    return looks.spent + looks.latest_time <= MAX(allowance, tracer_time() / RUN_PER_LOOK_TIME);
}

SELDOM void looks_notice_high(uint8_t device, uint64_t bytes)
{
    looks_due_bytes[device] = bytes + MAX(bytes / RISE_PER_LOOK, LEAST_RISE);
    looks.has_risen = true;
    holders_look_soon();
}

/* The look before it finds what was saved for it, and the one after it finds the gradients. */
void looks_before_backward(void)
{
    uint64_t number = ++looks.backwards;
    bool is_due = atomic_exchange(&looks.has_risen, false) || (number & (number - 1)) == 0;
    if (!is_due || !can_afford(ALLOWANCE_FOR_BACKWARD_NS))
        return;
    looks.is_for_backward = true;
    holders_look_now();
    looks.is_for_backward = true;
    holders_look_soon();
}

void looks_take(bool is_inside_call)
{
    if (!atomic_exchange(&looks.is_for_backward, false) && !can_afford(ALLOWANCE_NS))
        return;
    struct walk_order order = {REACH_NAMES, .is_inside_call = is_inside_call, .only_labels = true};
    looks.latest_time = walk_heap(tracer.ledger, order).names_time;
    looks.spent += looks.latest_time;
}
