/* What `attach` and `detach` ask of a running process. The command writes it into the process's
 * memory and reads the answer from there, so there is no socket, signal or file between them. */
#ifndef CMT_JOIN_REQUEST_H
#define CMT_JOIN_REQUEST_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    JOIN_VERSION = 1
};

enum join_action {
    JOIN_ATTACH,
    JOIN_DETACH,
};

enum join_outcome {
    JOIN_REFUSED,   /* The answer says why. */
    JOIN_DONE,      /* The answer is the recording's path, or empty if there is none. */
    JOIN_UNCHANGED, /* It was so already. */
    JOIN_SELF_TRACED,
};

/* The fields up to the answer keep their places in every version. */
struct join_request {
    uint32_t version;
    uint32_t outcome; /* enum join_outcome */
    /* While this is set, a fork waits. A child would inherit the loader's locks in use. */
    _Atomic uint32_t holds_forks;
    uint32_t action; /* enum join_action */
    char answer[PATH_MAX];
    char dir[PATH_MAX]; /* This is absolute, or empty for the default. */
    bool copies, no_balance;
};

#endif
