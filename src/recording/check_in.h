/* How a traced process checks in with the `run` or `check` that started it, so that the run knows
 * of it whatever becomes of its file.
 *
 * The run listens on an abstract Unix socket, which needs no file and no permission. Any user can
 * see its name, so a message must also carry the run's password. The variable OPTION_RUN_KEY holds
 * the two, name first, and then those of any runs around this one. A connection carries one
 * message: a head, a text that ends with a NUL, and any further bytes.
 *
 * A process in another network namespace cannot reach the socket. The run finds its recording among
 * its mappings, and answers with a read lock on the file. If it has no file, it maps an empty one
 * named UNSAVED_RECORDING. */
#ifndef CMT_CHECK_IN_H
#define CMT_CHECK_IN_H

#include <stddef.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

#define UNSAVED_RECORDING "unsaved.cmt"

enum {
    RUN_NAME_LENGTH = 27,
    RUN_PASSWORD_LENGTH = 16,
    RUN_KEY_LENGTH = RUN_NAME_LENGTH + RUN_PASSWORD_LENGTH,
};

enum check_in_kind {
    CHECK_IN_BEGAN = 'B',     /* The text is the recording's path. Its descriptor may come along. */
    CHECK_IN_RECORDING = 'R', /* The text is the program's name, and the whole recording follows. */
    CHECK_IN_STOPPING = 'S',  /* "PID START_TIME TICK": the sender ends this worker. */
    CHECK_IN_DRIVER = 'D',    /* From the simulated driver. The text is the program's name. */
};

struct check_in_head {
    char password[RUN_PASSWORD_LENGTH];
    char kind; /* enum check_in_kind */
};

/* Fills in the address of the run with this key, and returns its length. */
static inline socklen_t run_address(const char *key, struct sockaddr_un *address)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    memcpy(address->sun_path + 1, key, RUN_NAME_LENGTH);
    return offsetof(struct sockaddr_un, sun_path) + 1 + RUN_NAME_LENGTH;
}

#endif
