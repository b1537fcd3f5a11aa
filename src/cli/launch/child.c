#include "cli/launch/child.h"

#include "common/util.h"

#include "cli/command.h"
#include "common/units.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static int shell_status(int status)
{
    return WIFSIGNALED(status) ? STATUS_SIGNAL + WTERMSIG(status) : WEXITSTATUS(status);
}

/* The signals of job control keep their effect, so that we stop and go on with the command. */
static void block_signals(struct child *child)
{
    static const int spared[] = {SIGTSTP, SIGTTIN, SIGTTOU, SIGSEGV, SIGBUS, SIGFPE, SIGILL};
    sigfillset(&child->awaited);
    for (size_t i = 0; i < COUNT_OF(spared); i++)
        sigdelset(&child->awaited, spared[i]);
    sigprocmask(SIG_BLOCK, &child->awaited, &child->mask_before);
}

/* Not posix_spawnp, which would neither run a script that has no #! line nor restore an ignored
 * SIGCHLD. Returns 0 or an errno. */
static int fork_and_exec(struct child *child, char **words, char **environment)
{
    int news[2], cause = 0;
    if (pipe2(news, O_CLOEXEC) != 0)
        return errno;
    sighandler_t on_child_end = signal(SIGCHLD, SIG_DFL);
    child->pid = fork();
    if (child->pid == 0) {
        signal(SIGCHLD, on_child_end);
        sigprocmask(SIG_SETMASK, &child->mask_before, NULL);
        execvpe(words[0], words, environment);
        cause = errno;
        _exit(write(news[1], &cause, sizeof cause) > 0 ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN);
    }
    cause = child->pid < 0 ? errno : 0;
    close(news[1]);
    if (read(news[0], &cause, sizeof cause) > 0)
        waitpid(child->pid, NULL, 0);
    close(news[0]);
    return cause;
}

int child_start(struct child *child, char **words, char **environment, int report_signal,
                struct error *error)
{
    *child = (struct child){.report_signal = report_signal};
    block_signals(child);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    int cause = fork_and_exec(child, words, environment);
    if (!cause)
        return 0;
    const char *why = strerror(cause);
    if (cause == ENOENT && access(words[0], X_OK) == 0)
        why = strchr(words[0], '/') ? "its interpreter is missing"
                                    : "command not found; put ./ before a program in this folder";
    else if (cause == ENOENT && !strchr(words[0], '/'))
        why = "command not found";
    fail(error, "cannot run %s: %s", words[0], why);
    return cause == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
}

bool child_has_survivors(struct child *child)
{
    int status;
    pid_t pid;
    while ((pid = waitpid(-1, &status, WNOHANG)) > 0)
        if (pid == child->pid && !child->ended) {
            child->ended = true;
            child->status = shell_status(status);
        }
    return pid == 0;
}

/* A terminal signals the whole process group, and a second Ctrl-C means more to many programs than
 * the first. Only its hang-up goes to the session's leader alone. */
static bool command_missed(const struct child *child, const siginfo_t *info)
{
    if (info->si_code != SI_KERNEL)
        return info->si_pid != child->pid && info->si_pid != getpid();
    return info->si_signo == SIGALRM || (info->si_signo == SIGHUP && getsid(0) == getpid());
}

static bool asks_to_stop(int signal)
{
    return signal == SIGINT || signal == SIGTERM || signal == SIGHUP || signal == SIGQUIT;
}

enum child_event child_wait(struct child *child, uint64_t nanoseconds)
{
    struct timespec timeout = {(time_t)(nanoseconds / NS_PER_SECOND),
                               (long)(nanoseconds % NS_PER_SECOND)};
    siginfo_t info;
    int signal = sigtimedwait(&child->awaited, &info, &timeout);
    if (signal == SIGCHLD)
        child_has_survivors(child);
    else if (signal == child->report_signal)
        return CHILD_REPORT;
    else if (child->ended && asks_to_stop(signal))
        return CHILD_INTERRUPTED;
    else if (!child->ended && signal > 0 && command_missed(child, &info))
        kill(child->pid, signal);
    return CHILD_QUIET;
}

void child_release(struct child *child)
{
    /* A signal that ended the command may be pending here too; the report must still be made. */
    while (sigtimedwait(&child->awaited, NULL, &(struct timespec){0}) > 0)
        continue;
    sigset_t stops;
    sigemptyset(&stops);
    sigaddset(&stops, SIGINT);
    sigaddset(&stops, SIGQUIT);
    sigprocmask(SIG_UNBLOCK, &stops, NULL);
}

int helper_run(struct arena *arena, char **words, char **environment, struct bytes *output)
{
    *output = (struct bytes){arena_alloc(arena, 1, 1), 0};
    int ends[2], status = 0;
    if (pipe2(ends, O_CLOEXEC) != 0)
        return STATUS_CANNOT_RUN;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    sighandler_t on_child_end = signal(SIGCHLD, SIG_DFL);
    pid_t pid;
    bool started = posix_spawnp(&pid, words[0], &actions, NULL, words, environment) == 0;
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    struct error error;
    read_descriptor(arena, ends[0], words[0], output, &error);
    close(ends[0]);
    bool ended = started && waitpid(pid, &status, 0) == pid;
    signal(SIGCHLD, on_child_end);
    return ended ? shell_status(status) : STATUS_NOT_FOUND;
}
