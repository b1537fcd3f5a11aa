#include "preload/late_frees/exit_hook.h"

#include "preload/device_use/async_pool.h"
#include "preload/device_use/balance.h"
#include "preload/intercept/booking.h"
#include "preload/late_frees/cupti.h"
#include "preload/process/tracer.h"
#include "preload/system/originals.h"

#include <pthread.h>
#include <stdatomic.h>

int register_at_exit(void (*function)(void *), void *argument,
                     void *module) __asm__("__cxa_atexit");
int register_at_thread_exit(void (*function)(void *), void *argument,
                            void *module) __asm__("__cxa_thread_atexit_impl");

static const void *_Atomic driver_code; /* null until the driver has started */

/* False unless it also watches for late frees, or there can be none. */
static bool ask_driver(bool is_first)
{
    /* Under a signal's handler or a stream callback, the driver may hold its locks. */
    if (native_stack_passes_through(driver_code))
        return false;
    if (!ledger_serial(tracer.ledger))
        return true;
    watch_for_unseen_fault();
    async_pool_ask();
    balance_sample_all();
    if (is_first)
        cupti_watch_frees();
    return is_first;
}

static void prepare_for_exit(bool is_first)
{
    static atomic_bool has_prepared;
    if (!driver_code || !tracer_is_running_here() || atomic_exchange(&has_prepared, true))
        return;
    int saved, cancel_state;
    bool is_watched = false;
    if (tracer_enter(&saved)) {
        pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
        is_watched = ask_driver(is_first);
        pthread_setcancelstate(cancel_state, NULL);
        tracer_leave(saved);
    }
    if (!is_watched)
        cupti_forgo();
}

static void before_handlers(void *unused)
{
    (void)unused;
    prepare_for_exit(true);
}

/* exit runs its own thread's destructors first. This serves a return from main, where libc calls
 * exit directly. */
__attribute__((constructor)) static void watch_main_thread(void)
{
    register_at_thread_exit(before_handlers, NULL, (void *)&driver_code);
}

/* This serves every other thread. */
EXPORT void exit(int status)
{
    prepare_for_exit(true);
    ORIGINAL(exit)(status);
    __builtin_unreachable();
}

/* This serves the remaining case: libc's own call to exit on another thread, as in errx. */
static void among_handlers(void *unused)
{
    (void)unused;
    prepare_for_exit(false);
}

/* The handler is younger than the driver's own, so it runs while the driver still answers. */
void exit_hook_install(const void *driver)
{
    if (!atomic_exchange(&driver_code, driver))
        register_at_exit(among_handlers, NULL, NULL);
}
