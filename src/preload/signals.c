#include "preload/signals.h"

#include "preload/dump.h"
#include "preload/originals.h"
#include "preload/tracer.h"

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

void signals_claim(int number)
{
    claimed = number;
    if (number && handler_of(number) == SIG_DFL)
        ORIGINAL(sigaction)(number, &ours, NULL);
    else if (number)
        ledger_note(tracer.ledger, NOTE_NO_SIGNAL, NULL);
}

void signals_give_back(void)
{
    if (claimed && handler_of(claimed) == on_signal)
        ORIGINAL(sigaction)(claimed, &the_default, NULL);
    claimed = 0;
}

EXPORT int sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    if (!number || number != claimed)
        return ORIGINAL(sigaction)(number, action, old);
    bool resets = action && action->sa_handler == SIG_DFL;
    int status = ORIGINAL(sigaction)(number, resets ? &ours : action, old);
    if (status == 0 && old && old->sa_handler == on_signal)
        *old = the_default;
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
    return old == on_signal ? SIG_DFL : old;
}

EXPORT sighandler_t signal(int number, sighandler_t handler)
{
    return set_handler(ORIGINAL(signal), number, handler);
}

/* What signal() is in a program compiled as strict ISO C. */
EXPORT sighandler_t __sysv_signal(int number, sighandler_t handler)
{
    return set_handler(ORIGINAL(__sysv_signal), number, handler);
}
