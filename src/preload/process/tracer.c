#include "preload/process/tracer.h"

#include "common/lock.h"
#include "common/util.h"
#include "preload/process/opening.h"
#include "preload/python/stack.h"
#include "preload/stack/native.h"
#include "preload/system/events.h"
#include "preload/system/originals.h"
#include "preload/system/say.h"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

struct tracer tracer;
__thread struct thread_state this_thread;

/* Guards the start. It ranks before the ledger's lock, and after the loader's. */
static struct lock start_lock;
static bool has_given_up;

/* The parent's ledger is left where it lies: its lock may be held, and its mappings are not
 * inherited. */
static void forget_parent(void)
{
    tracer.is_forked |= tracer.ledger != NULL;
    tracer.ledger = tracer.cuda_ledger = NULL;
    start_lock = (struct lock){0};
    this_thread.id = 0;
    events_announce(PROCESS_FORKED);
}

static void prepare(void)
{
    settings_capture();
    originals_resolve();
    pthread_atfork(NULL, NULL, forget_parent);
    events_announce(PROCESS_LOADED);
}

/* Another library's constructor may use CUDA before this one has run. */
__attribute__((constructor)) static void prepare_once(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    int saved = errno;
    pthread_once(&once, prepare);
    errno = saved;
}

/* The sanitizer's runtime refuses to start behind a preloaded library unless it is told that this
 * is meant. It is safe here, since the tracer replaces no allocator. */
EXPORT const char *__asan_default_options(void) /* NOLINT(bugprone-reserved-identifier) */
{
    return "verify_asan_link_order=0";
}

static void start(void)
{
    tracer.options = &settings()->options;
    tracer.pid = getpid();
    tracer.generation++;
    struct ledger *ledger = opening_make_ledger(&tracer.writer);
    if (!ledger) {
        has_given_up = true;
        say("out of memory: this process is not traced");
        return;
    }
    tracer.began_tick = tracer.writer.header->began_tick;
    native_stack_start(ledger, (uint32_t)tracer.options->depth);
    if (python_stack_start(ledger, (uint32_t)tracer.options->depth))
        __atomic_fetch_or(&tracer.writer.header->flags, REC_PYTHON, __ATOMIC_RELAXED);
    events_announce(TRACER_STARTING);
    __atomic_store_n(&tracer.ledger, ledger, __ATOMIC_RELEASE);
    events_announce(TRACER_STARTED);
    opening_announce(&tracer.writer);
}

struct ledger *tracer_start(void)
{
    if (tracer_ledger())
        return tracer.ledger;
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    prepare_once();
    native_stack_prepare();
    lock_take(&start_lock);
    if (!tracer.ledger && !has_given_up)
        start();
    lock_release(&start_lock);
    pthread_setcancelstate(cancel_state, NULL);
    return tracer_ledger();
}

struct ledger *tracer_first_use_of_cuda(void)
{
    struct ledger *ledger = tracer_start();
    if (!ledger)
        return NULL;
    __atomic_fetch_or(&tracer.writer.header->flags, REC_USED_CUDA, __ATOMIC_RELAXED);
    __atomic_store_n(&tracer.cuda_ledger, ledger, __ATOMIC_RELEASE);
    return ledger;
}

bool tracer_is_running_here(void)
{
    return tracer_ledger() && tracer.pid == getpid();
}

uint32_t tracer_learn_thread_id(void)
{
    return this_thread.id = (uint32_t)syscall(SYS_gettid);
}

void tracer_mark(const char *label)
{
    int saved;
    if (!tracer_enter(&saved))
        return;
    struct ledger *ledger = tracer_start();
    if (ledger)
        ledger_mark(ledger, label && *label ? label : "iteration", tracer_time());
    tracer_leave(saved);
}
