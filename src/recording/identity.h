/* Which process a recording is of, and whether that process still lives. */
#ifndef CMT_IDENTITY_H
#define CMT_IDENTITY_H

#include "recording/format.h"

#include <stdbool.h>

enum process_state {
    STATE_EXITED,
    STATE_EXECED,
    STATE_RUNNING, /* also in a dump, and after detach */
    STATE_KILLED,
    STATE_UNKNOWN, /* it has not ended, and ran on another host: running or killed */
};

/* Puts the calling process's pids, start time and machine in the header. */
void identity_of_self(struct rec_header *header);

/* With the pid, it names one process for good. 0 for a process that has ended. */
uint64_t identity_start_time(int pid);

/* `descriptor` is of the recording's file, or -1. */
enum process_state identity_state(const struct rec_header *header, int descriptor);

/* Whether someone holds the lock that a process keeps on its recording. */
bool identity_is_locked(int descriptor);

/* Notes in that process's recording that its parent tells it to end. Safe in a signal handler. */
bool identity_note_stop(const char *path, int pid, uint64_t tick);

#endif
