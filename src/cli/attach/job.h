/* Starts and stops tracing in a process and its children, and tells the user how each has fared. */
#ifndef CMT_ATTACH_JOB_H
#define CMT_ATTACH_JOB_H

#include "cli/command.h"
#include "cli/os/processes.h"
#include "common/util.h"

struct job {
    struct arena *arena;
    int pid;
    uint64_t began;                /* This is in nanoseconds since 1970. */
    struct running_list met;       /* These have been dealt with, until they call exec. */
    LIST(int) joined;              /* This command has started tracing these. */
    LIST(int) traced_before;       /* These were traced already, and are not ours to stop. */
    struct option_list recordings; /* These are paths by which this command can read them. */
    const char *root; /* This is where their binaries are, if not under our own root. */
    bool has_failed;  /* Some process could not be reached. */
};

/* Takes the process from the command line. */
bool job_open(struct job *job, struct invocation *invocation, struct error *error);

void job_attach(struct job *job, const struct options *options);
/* Takes in the processes that have come to use the driver since. */
void job_follow(struct job *job, const struct options *options);
bool job_is_running(const struct job *job);
/* Gives how many processes were being traced. Their holders are looked for a last time. */
size_t job_detach(struct job *job);

#endif
