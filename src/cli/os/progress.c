#include "cli/os/progress.h"

#include "common/text.h"
#include "render/escape.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

#define ERASE_LINE "\r\033[K"

/* A timer draws the line, since one recording's debug information can take all of the time. The
 * handler reads this while SIGALRM is unblocked. */
static struct {
    bool allowed, timing;
    volatile sig_atomic_t drawn;
    char line[96];
    sigset_t mask_before;
} progress;

static void draw(int signal)
{
    (void)signal;
    int saved = errno;
    progress.drawn = write(STDERR_FILENO, progress.line, strlen(progress.line)) > 0;
    errno = saved;
}

void progress_allow(void)
{
    const char *terminal = getenv("TERM");
    progress.allowed =
        terminal && strcmp(terminal, "dumb") != 0 && tcgetpgrp(STDERR_FILENO) == getpgrp();
}

void progress_show(const char *path, size_t done, size_t total)
{
    if (!progress.allowed)
        return;
    sigset_t alarm;
    sigemptyset(&alarm);
    sigaddset(&alarm, SIGALRM);
    sigprocmask(SIG_BLOCK, &alarm, progress.timing ? NULL : &progress.mask_before);
    struct arena arena = {0};
    snprintf(progress.line, sizeof progress.line,
             ERASE_LINE "cumemtrace: reading %.36s (%zu of %zu)",
             printable(&arena, base_name(path)), done + 1, total);
    arena_free(&arena);
    if (!progress.timing) {
        sigaction(SIGALRM, &(struct sigaction){.sa_handler = draw, .sa_flags = SA_RESTART}, NULL);
        setitimer(ITIMER_REAL, &(struct itimerval){{0, 250000}, {1, 0}}, NULL);
        progress.timing = true;
    }
    sigprocmask(SIG_UNBLOCK, &alarm, NULL);
}

void progress_clear(void)
{
    if (!progress.timing)
        return;
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    signal(SIGALRM, SIG_DFL);
    sigprocmask(SIG_SETMASK, &progress.mask_before, NULL);
    if (progress.drawn)
        fputs(ERASE_LINE, stderr);
    progress.timing = false;
    progress.drawn = false;
}
