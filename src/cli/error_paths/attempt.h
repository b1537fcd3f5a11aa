/* One run of the program with one allocation failing. It takes place in a forked copy of the
 * command, which traces the program as `check` does, and compares the result with the first run. */
#ifndef CMT_ATTEMPT_H
#define CMT_ATTEMPT_H

#include "cli/command.h"
#include "cli/error_paths/plan.h"

#include <signal.h>

/* What the command was started with, before the first run changed it. */
struct start_state {
    uint64_t time;
    sigset_t mask;
    struct sigaction on_child_end, on_full_file;
    off_t input_offset; /* of stdin if that is a file, which every run then reads; else -1 */
};

void start_state_save(struct start_state *state);

enum outcome {
    OUTCOME_UNKNOWN, /* The attempt itself broke down. */
    OUTCOME_FAULTY,
    OUTCOME_GAVE_UP,
    OUTCOME_CARRIED_ON,
    OUTCOME_NOT_REACHED,
    OUTCOME_COUNT
};

/* It lies in memory that the command and its copy share. */
struct attempt {
    const struct planned_failure *failure;
    size_t round;
    pid_t pid;
    int results; /* a file in memory, for a JSON report of what the failure changed */
    _Atomic bool timed_out;
    enum outcome outcome, first_outcome; /* of this round, and of round 0 */
};

/* Returns false, with errno set, if no process could be started. */
bool attempt_start(struct attempt *attempt, struct invocation *invocation,
                   const struct start_state *state, const struct report *first_run);
/* Once its process has ended, this adds its findings and notices to the report, if one is given. */
void attempt_finish(struct attempt *attempt, struct report *report);

#endif
