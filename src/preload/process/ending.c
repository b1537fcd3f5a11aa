/* The ways in which a process image ends by its own will: exit, _exit, quick_exit, daemon, exec. */
#include "preload/process/check_in.h"
#include "preload/process/reporter.h"
#include "preload/process/tracer.h"
#include "preload/system/events.h"
#include "preload/system/originals.h"

#include <alloca.h>
#include <pthread.h>
#include <stdarg.h>

/* False if another ending came first. */
static bool record_ending(enum rec_ending ending, int status)
{
    struct rec_header *header = tracer.writer.header;
    if (__atomic_load_n(&header->ending, __ATOMIC_ACQUIRE) != END_NONE)
        return false;
    header->exit_status = status & 0xff;
    header->ended_at = tracer_time() + 1; /* 0 would mean that it is not known */
    uint32_t none = END_NONE;
    return __atomic_compare_exchange_n(&header->ending, &none, ending, false, __ATOMIC_ACQ_REL,
                                       __ATOMIC_ACQUIRE);
}

/* Returns the status to end with. Safe in a signal handler. */
static int conclude(enum rec_ending ending, int status)
{
    if (tracer.is_joined || !tracer_is_running_here())
        return status;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
    ledger_freeze(tracer.ledger);
    if (!record_ending(ending, status))
        return status;
    check_in_wait_until_found(&tracer.writer);
    int verdict = reporter_conclude();
    if (!settings()->is_gate || (status & 0xff) || !verdict)
        return status;
    bool has_code = tracer.options->source[OPT_exit_code] != FROM_DEFAULT;
    return verdict == STATUS_FINDINGS && has_code ? (int)tracer.options->exit_code
                                                  : STATUS_CANNOT_JUDGE;
}

static void at_exit(int status, void *unused)
{
    (void)unused;
    if (tracer.is_joined)
        return;
    events_announce(PROCESS_EXITING);
    int judged = conclude(END_EXIT, status);
    /* glibc allows this second call. _exit would lose buffered output, and flushing it here would
     * hang while another thread reads stdin. */
    if (judged != status)
        exit(judged);
}

/* It stays negative in a process that was joined late, whose quick_exit is not ours. */
static _Atomic int quick_status = -1;

static void after_quick_exit(void)
{
    if (quick_status >= 0)
        _exit(quick_status);
}

/* An exit handler that is registered this early runs after every library's destructors. */
static void install_exit_handlers(void)
{
    on_exit(at_exit, NULL);
    at_quick_exit(after_quick_exit);
}
ON_EVENT(PROCESS_LOADED, install_exit_handlers);

EXPORT void _exit(int status)
{
    ORIGINAL(_exit)(conclude(END_QUICK_EXIT, status));
    __builtin_unreachable();
}

EXPORT void _Exit(int status)
{
    _exit(status);
}

EXPORT void quick_exit(int status)
{
    quick_status = status & 0xff;
    ORIGINAL(quick_exit)(status);
    __builtin_unreachable();
}

/* libc's daemon ends its caller by an _exit of its own, which would look like a kill. So the caller
 * ends here, and a child makes the real call. */
EXPORT int daemon(int keeps_folder, int keeps_streams)
{
    pid_t child = tracer_is_running_here() ? fork() : 0;
    if (child > 0)
        _exit(0);
    return child < 0 ? -1 : ORIGINAL(daemon)(keeps_folder, keeps_streams);
}

/* Without these, an image that was replaced would look like one that was killed. */

static bool before_exec(void)
{
    if (!tracer_is_running_here())
        return false;
    reporter_wait();
    check_in_wait_until_found(&tracer.writer);
    return record_ending(END_EXEC, 0);
}

static int exec_failed(bool was_recorded, int status)
{
    if (was_recorded) {
        tracer.writer.header->ended_at = 0;
        __atomic_store_n(&tracer.writer.header->ending, END_NONE, __ATOMIC_RELEASE);
    }
    return status;
}

#define EXEC(name, parameters, arguments)                       \
    EXPORT int name parameters                                  \
    {                                                           \
        bool recorded = before_exec();                          \
        return exec_failed(recorded, ORIGINAL(name) arguments); \
    }

/* clang-format off */
EXEC(execve, (const char *path, char *const argv[], char *const envp[]), (path, argv, envp))
EXEC(execv, (const char *path, char *const argv[]), (path, argv))
EXEC(execvp, (const char *file, char *const argv[]), (file, argv))
EXEC(execvpe, (const char *file, char *const argv[], char *const envp[]), (file, argv, envp))
EXEC(fexecve, (int fd, char *const argv[], char *const envp[]), (fd, argv, envp))
/* clang-format on */

static int exec_list(__typeof__(execve) *exec, const char *path, const char *first, va_list rest,
                     bool has_environment)
{
    size_t count = 1;
    va_list counted;
    va_copy(counted, rest);
    for (const char *argument = first; argument; argument = va_arg(counted, const char *))
        count++;
    va_end(counted);
    char **arguments = (char **)alloca(count * sizeof *arguments);
    arguments[0] = (char *)first;
    for (size_t i = 1; i < count; i++)
        arguments[i] = va_arg(rest, char *);
    return exec(path, arguments, has_environment ? va_arg(rest, char **) : environ);
}

#define EXEC_LIST(name, exec, has_environment)                          \
    EXPORT int name(const char *path, const char *arg, ...)             \
    {                                                                   \
        va_list rest;                                                   \
        va_start(rest, arg);                                            \
        int status = exec_list(exec, path, arg, rest, has_environment); \
        va_end(rest);                                                   \
        return status;                                                  \
    }

EXEC_LIST(execl, execve, false)
EXEC_LIST(execlp, execvpe, false)
EXEC_LIST(execle, execve, true)
