#include "preload/hooks/last_look.h"

#include "preload/hooks/balance.h"
#include "preload/hooks/booking.h"
#include "preload/hooks/cupti.h"
#include "preload/hooks/driver.h"
#include "preload/hooks/survey.h"
#include "preload/originals.h"
#include "preload/tracer.h"

#include <stdatomic.h>

int register_at_thread_exit(void (*function)(void *), void *argument,
                            void *module) __asm__("__cxa_thread_atexit_impl");

static atomic_bool is_settled;

/* True once, in a process that has made something. */
static bool is_due(void)
{
    return tracer_is_running_here() && ledger_serial(tracer.ledger) &&
           !atomic_exchange(&is_settled, true);
}

static void look(void *unused)
{
    (void)unused;
    int saved;
    if (!tracer_enter(&saved))
        return;
    if (is_due()) {
        /* Under a signal's handler or a stream callback, the driver may hold its locks. */
        if (native_stack_passes_through(driver_symbol("cuInit"))) {
            cupti_forgo("exit was called from inside a CUDA call");
        } else {
            watch_for_unseen_fault();
            survey_async_pools();
            balance_sample_all();
            cupti_watch_frees();
        }
    }
    tracer_leave(saved);
}

/* exit runs its own thread's destructors before the handlers. This serves a return from main, where
 * libc calls exit directly. */
__attribute__((constructor)) static void watch_main_thread(void)
{
    register_at_thread_exit(look, NULL, &is_settled);
}

/* This serves every other thread. */
EXPORT void exit(int status)
{
    look(NULL);
    ORIGINAL(exit)(status);
    __builtin_unreachable();
}

void last_look_conclude(void)
{
    /* A signal's handler that interrupted a hook may be on top of the ledger's lock. */
    if (!this_thread.inside && is_due())
        cupti_forgo("the start of exit was not seen");
}
