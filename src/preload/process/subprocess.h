/* Runs a program without the traced one noticing: no SIGCHLD, and no child for wait to find, even
 * in pid 1 or a subreaper. A keeper process shares our memory, has no exit signal and never execs;
 * the program is its child. */
#ifndef CMT_SUBPROCESS_H
#define CMT_SUBPROCESS_H

#include <stdbool.h>
#include <stddef.h>

enum {
    KEEPER_COULD_NOT_RUN = 127
};

struct subprocess {
    const char *const *arguments; /* the first is the program's path */
    char *const *environment;
    const char *folder; /* or null */
    void *input;        /* a mapping for its stdin, or null; it is unmapped once it has been read */
    size_t input_size;
    bool keeps_stderr;
    const struct subprocess *after; /* waits for this one to end, or null */

    /* The keeper's own. Zeroed means that there is none. */
    int pid;
    int running; /* the pid until the kernel clears it as the keeper ends */
    int after_pid;
    char *stacks;
};

/* All of these are safe in a signal handler. The subprocess must stay in place until it is
 * finished. */
bool subprocess_start(struct subprocess *subprocess);
bool subprocess_is_running(const struct subprocess *subprocess);
/* Waits for the keeper, if there is one, and gives the program's status as a shell would. */
int subprocess_finish(struct subprocess *subprocess);

#endif
