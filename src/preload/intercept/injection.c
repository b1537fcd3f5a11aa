#include "preload/intercept/injection.h"

#include "ledger/injection.h"
#include "preload/intercept/pointer_scan.h"
#include "preload/process/tracer.h"
#include "preload/system/events.h"
#include "preload/system/say.h"

#include <signal.h>
#include <unistd.h>

enum {
    SECONDS_FOR_LAST_STACK = 5
};

static struct {
    _Atomic uint64_t seen;
    _Atomic uint64_t previous_serial;
    struct rec_injection *record; /* from the failure until the process ends */
} injection;

/* Only the first ending counts. The signal is stored first, since taking a stack may fail. */
static void record_end_of_path(int signal)
{
    struct rec_injection *record = injection.record;
    if (!record || !tracer_is_running_here() ||
        !__atomic_exchange_n(&injection.record, NULL, __ATOMIC_ACQ_REL))
        return;
    record->end_signal = (uint32_t)signal;
    int saved;
    if (!tracer_enter(&saved))
        return;
    struct call_facts facts = tracer_facts("exit", BOTH_STACKS);
    record_begin(&record->sequence);
    record->end_where = facts.where;
    record->end_thread = facts.thread;
    record_end(&record->sequence);
    tracer_leave(saved);
}

static void on_fatal_signal(int number)
{
    /* The dying thread may hold a lock that the walk needs, so the alarm makes sure of the end. */
    signal(SIGALRM, SIG_DFL);
    alarm(SECONDS_FOR_LAST_STACK);
    record_end_of_path(number);
    raise(number);
}

/* SIGXCPU is how the command says that the time is up. The program's own handlers stay. */
static void catch_fatal_signals(void)
{
    static const int fatal[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT, SIGXCPU};
    struct sigaction old,
        action = {.sa_handler = on_fatal_signal, .sa_flags = (int)SA_RESETHAND | SA_NODEFER};
    for (size_t i = 0; i < COUNT_OF(fatal); i++)
        if (sigaction(fatal[i], NULL, &old) == 0 && old.sa_handler == SIG_DFL)
            sigaction(fatal[i], &action, NULL);
}

static bool strikes_at_stack(const struct injection_option *asked, const char *call,
                             enum resource resource)
{
    struct call_facts facts = tracer_facts(call, BOTH_STACKS);
    if (ledger_stack_key(tracer.ledger, facts.where) != asked->stack)
        return false;
    uint64_t place = ++injection.seen;
    if (place + 1 == asked->nth)
        injection.previous_serial = ledger_serial(tracer.ledger) + 1;
    if (place != asked->nth)
        return false;
    injection.record = ledger_injection(tracer.ledger, &facts, resource, injection.previous_serial);
    if (injection.record)
        injection.record->searched_depth = references_record(tracer.ledger);
    catch_fatal_signals();
    return true;
}

bool injection_strikes(const char *call, enum resource resource)
{
    const struct injection_option *asked = &tracer.options->fail_alloc;
    if (!asked->stack)
        return ++injection.seen == asked->nth;
    int saved = errno;
    bool strikes = injection.seen < asked->nth && strikes_at_stack(asked, call, resource);
    errno = saved;
    return strikes;
}

/* The functions on the stack of exit have not returned, and so have dropped nothing. */
static void record_exit(void)
{
    if (!injection.record || !tracer_is_running_here())
        return;
    record_end_of_path(0);
    references_flag_globals(tracer.ledger);
}
ON_EVENT(PROCESS_EXITING, record_exit);

/* A forked child has a recording of its own, and counts its own allocations. */
static void forget_injection(void)
{
    injection.seen = injection.previous_serial = 0;
    injection.record = NULL;
}
ON_EVENT(PROCESS_FORKED, forget_injection);

static void refuse_each(void)
{
    static const char message[] = "--fail-alloc each made nothing fail: it runs the program many "
                                  "times, so it needs 'cumemtrace check'";
    if (tracer.options->fail_alloc.each) {
        say("%s", message);
        ledger_note(tracer.ledger, NOTE_BAD_OPTION, message);
    }
}
ON_EVENT(TRACER_STARTED, refuse_each);
