#include "preload/system/say.h"

#include "common/files/file.h"
#include "common/util.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static struct stat first_stderr;

void say_prepare(void)
{
    fstat(STDERR_FILENO, &first_stderr);
}

static bool is_same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* A data file can look just like a stderr that was redirected on purpose. So another file than the
 * first must be a terminal, be inheritable and opened to append, or be shared with stdout. */
bool stderr_is_ours(void)
{
    struct stat now, out;
    if (fstat(STDERR_FILENO, &now) != 0)
        return false;
    if (is_same_file(&now, &first_stderr) || isatty(STDERR_FILENO))
        return true;
    if (fcntl(STDERR_FILENO, F_GETFD) & FD_CLOEXEC)
        return false;
    return (fcntl(STDERR_FILENO, F_GETFL) & O_APPEND) ||
           (fstat(STDOUT_FILENO, &out) == 0 && is_same_file(&now, &out));
}

/* A closed pipe or a file at its limit raises a signal, which is taken back unless the program had
 * one pending already. */
static void write_quietly(const char *line, size_t length)
{
    sigset_t raised, mask, pending;
    sigemptyset(&raised);
    sigaddset(&raised, SIGPIPE);
    sigaddset(&raised, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &raised, &mask);
    sigpending(&pending);
    if (!write_all(STDERR_FILENO, line, length) && (errno == EPIPE || errno == EFBIG)) {
        int number = errno == EPIPE ? SIGPIPE : SIGXFSZ;
        sigemptyset(&raised);
        sigaddset(&raised, number);
        if (!sigismember(&pending, number))
            sigtimedwait(&raised, NULL, &(struct timespec){0});
    }
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
}

void say(const char *format, ...)
{
    int saved = errno, cancel_state;
    char line[1024] = "cumemtrace: ";
    size_t length = strlen(line);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line + length, sizeof line - length - 1, format, arguments);
    va_end(arguments);
    for (; line[length]; length++)
        if ((unsigned char)line[length] < ' ' || line[length] == 0x7f)
            line[length] = '?';
    line[length++] = '\n';

    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    if (stderr_is_ours())
        write_quietly(line, length);
    pthread_setcancelstate(cancel_state, NULL);
    errno = saved;
}
