#include "preload/hooks/last_look.h"

#include "preload/hooks/balance.h"
#include "preload/hooks/booking.h"
#include "preload/hooks/cupti.h"
#include "preload/tracer.h"

int register_at_exit(void (*function)(void *), void *argument,
                     void *module) __asm__("__cxa_atexit");

static _Atomic bool handler_is_due;

static void as_exit_begins(void *unused)
{
    (void)unused;
    static _Atomic bool has_run;
    int saved;
    if (!tracer_is_running_here() || has_run || !tracer_enter(&saved))
        return;
    has_run = true;
    watch_for_unseen_fault();
    balance_sample_all();
    cupti_watch_frees();
    tracer_leave(saved);
}

void last_look_after_init(void)
{
    /* Handlers cannot be taken back, and some programs call cuInit in a loop. */
    static _Atomic int starts;
    if (starts < 256) {
        starts++;
        handler_is_due = true;
    }
}

void last_look_after_alloc(void)
{
    if (handler_is_due) {
        handler_is_due = false;
        register_at_exit(as_exit_begins, NULL, NULL);
    }
}
