/* Every traced process of a run, and a hold on its recording. The job may remove the file, or make
 * it where we cannot look; a process whose recording is lost even so makes the run incomplete. */
#ifndef CMT_ROSTER_H
#define CMT_ROSTER_H

#include "cli/io/inputs.h"
#include "cli/watch/mailbox.h"

struct member {
    int pid;
    bool has_used_driver;
    const char *path; /* of its recording, as the process sees it; "" if it could make none */
    int file;         /* the recording, held open; or -1 */
    dev_t device;
    ino_t inode;        /* or 0 */
    struct bytes bytes; /* a recording that no file could take */
};

struct stop {
    int pid;
    uint64_t start_time, tick;
};

struct driver_user {
    int pid;
    const char *name;
};

struct roster {
    struct arena *arena;
    const char *folder; /* the run's, or null */
    struct mailbox mailbox;
    LIST(struct member) members;
    LIST(struct stop) stopped;             /* by parents that could not reach their recordings */
    LIST(struct driver_user) driver_users; /* that the simulator announced, and are no members */
};

/* Takes in the messages that have come. */
void roster_update(struct roster *roster);
/* Adds a process that was found by looking, unless its recording is known. */
void roster_add(struct roster *roster, int pid, const char *path);

/* Copies the finished recordings that only we still hold into the run's folder. */
void roster_rescue(struct roster *roster);
/* Adds what the inputs lack: a recording where there is one, else a gap. */
void roster_collect(const struct roster *roster, struct inputs *inputs);
void roster_close(struct roster *roster);

#endif
