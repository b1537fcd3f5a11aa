/* The signal that asks for a report. The tracer's handler stands in for the default action alone:
 * the program sees the default, its own handler wins, and a reset brings the tracer's back. */
#include "preload/process/dump.h"
#include "preload/process/tracer.h"
#include "preload/system/events.h"
#include "preload/system/originals.h"

static _Atomic int claimed;

static void on_signal(int number)
{
    (void)number;
    int saved = errno;
    dump_request();
    errno = saved;
}

static const struct sigaction ours = {.sa_handler = on_signal, .sa_flags = SA_RESTART | SA_ONSTACK};
static const struct sigaction the_default = {.sa_handler = SIG_DFL};

static sighandler_t handler_of(int number)
{
    struct sigaction now = the_default;
    ORIGINAL(sigaction)(number, NULL, &now);
    return now.sa_handler;
}

/* From outside, the tracer's handler looks like the program's. The recording tells `run` which it
 * is, so that `run` passes the signal on only to a program that wants it. */
static void publish_handler(void)
{
    int saved = errno;
    if (tracer_is_running_here())
        tracer.writer.header->own_signal = handler_of(claimed) == on_signal ? (uint32_t)claimed : 0;
    errno = saved;
}

static void claim_signal(void)
{
    int number = tracer.options->signal;
    claimed = number;
    if (number && handler_of(number) == SIG_DFL)
        ORIGINAL(sigaction)(number, &ours, NULL);
    else if (number)
        ledger_note(tracer.ledger, NOTE_NO_SIGNAL, NULL);
    publish_handler();
}
ON_EVENT(TRACER_STARTED, claim_signal);

/* A forked child has not used CUDA yet. */
static void give_signal_back(void)
{
    if (claimed && handler_of(claimed) == on_signal)
        ORIGINAL(sigaction)(claimed, &the_default, NULL);
    claimed = 0;
}
ON_EVENT(PROCESS_FORKED, give_signal_back);

EXPORT int sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    if (!number || number != claimed)
        return ORIGINAL(sigaction)(number, action, old);
    bool resets = action && action->sa_handler == SIG_DFL;
    int status = ORIGINAL(sigaction)(number, resets ? &ours : action, old);
    if (status == 0 && old && old->sa_handler == on_signal)
        *old = the_default;
    if (action)
        publish_handler();
    return status;
}

static sighandler_t set_handler(__typeof__(signal) *set, int number, sighandler_t handler)
{
    if (!number || number != claimed)
        return set(number, handler);
    if (handler == SIG_DFL) {
        struct sigaction old;
        return sigaction(number, &the_default, &old) == 0 ? old.sa_handler : SIG_ERR;
    }
    sighandler_t old = set(number, handler);
    publish_handler();
    return old == on_signal ? SIG_DFL : old;
}

EXPORT sighandler_t signal(int number, sighandler_t handler)
{
    return set_handler(ORIGINAL(signal), number, handler);
}

EXPORT sighandler_t bsd_signal(int number, sighandler_t handler)
{
    return signal(number, handler);
}

EXPORT sighandler_t sysv_signal(int number, sighandler_t handler)
{
    return __sysv_signal(number, handler);
}

/* What signal() is in a program compiled as strict ISO C. */
EXPORT sighandler_t __sysv_signal(int number, sighandler_t handler)
{
    return set_handler(ORIGINAL(__sysv_signal), number, handler);
}

/* libc's own would go round the sigaction above. */
EXPORT sighandler_t sigset(int number, sighandler_t handler)
{
    sigset_t set, before;
    struct sigaction old, action = {.sa_handler = handler};
    bool holds = handler == SIG_HOLD;
    if (sigemptyset(&set) != 0 || sigaddset(&set, number) != 0 ||
        sigaction(number, holds ? NULL : &action, &old) != 0 ||
        sigprocmask(holds ? SIG_BLOCK : SIG_UNBLOCK, &set, &before) != 0)
        return SIG_ERR;
    return sigismember(&before, number) ? SIG_HOLD : old.sa_handler;
}
