/* The functions of libc that the tracer stands in for, as the next library in line defines them. */
#ifndef CMT_ORIGINALS_H
#define CMT_ORIGINALS_H

#include <dlfcn.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

/* clang-format off */
#define ORIGINAL_TABLE(X) \
    X(dlsym) X(dlopen) X(dlclose) \
    X(sigaction) X(signal) X(__sysv_signal) X(kill) X(killpg) \
    X(exit) X(_exit) X(quick_exit) X(daemon) X(execve) X(execv) X(execvp) X(execvpe) X(fexecve)
/* clang-format on */

#define ORIGINAL_ID(name) ORIGINAL_##name,
enum original {
    ORIGINAL_TABLE(ORIGINAL_ID) ORIGINAL_COUNT
};

void *original(enum original id);
#define ORIGINAL(name) ((__typeof__(name) *)original(ORIGINAL_##name))

/* Looks all of them up now, since a signal handler or a vforked child had better not. */
void originals_resolve(void);

/* libc's own dlsym, called from the tracer, whoever else wraps it. */
void *libc_dlsym(void *handle, const char *name);

/* The name as the module at this address and its dependencies define it, or null. With `pin`, the
 * module then stays loaded. The version may be null. */
void *symbol_seen_from(const void *address, const char *name, const char *version, bool pin);

#endif
