/* Starts commands. One that is traced gets stdin and signals as a shell would give them. */
#ifndef CMT_CHILD_H
#define CMT_CHILD_H

#include "common/files/bytes.h"

#include <signal.h>
#include <stdint.h>

struct child {
    pid_t pid;
    bool ended;
    int status; /* as a shell gives it */
    int report_signal;
    sigset_t awaited, mask_before;
};

/* Returns 0, or with an error the status that a shell would give. From here on the signals that
 * could end us are blocked, and orphans of the command become our children. */
int child_start(struct child *child, char **words, char **environment, int report_signal,
                struct error *error);

enum child_event {
    CHILD_QUIET,       /* time has passed, or some child has ended */
    CHILD_REPORT,      /* the report signal came */
    CHILD_INTERRUPTED, /* we were told to stop, and the command had ended already */
};

/* Waits for a signal, for at most that long, and passes it on. */
enum child_event child_wait(struct child *child, uint64_t nanoseconds);
/* Whether any process that the command started is left. */
bool child_has_survivors(struct child *child);
/* Lets Ctrl-C and its like end us again. */
void child_release(struct child *child);

/* Runs a helper to its end, with no input. Gives what it wrote to stdout and stderr, and returns
 * its status. */
int helper_run(struct arena *arena, char **words, char **environment, struct bytes *output);

#endif
