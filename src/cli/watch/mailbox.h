/* The socket at which a run's processes check in. See recording/check_in.h. */
#ifndef CMT_MAILBOX_H
#define CMT_MAILBOX_H

#include "common/files/bytes.h"
#include "recording/check_in.h"

enum {
    MOST_WAITING_LINES = 64
};

struct mailbox {
    int listener; /* or -1 */
    char key[RUN_KEY_LENGTH + 1];
    int waiting[MOST_WAITING_LINES]; /* connections that have not sent their head yet */
    size_t waiting_count;
};

struct letter {
    enum check_in_kind kind;
    int pid;  /* the sender's, as we see it */
    int file; /* a descriptor that the receiver now owns, or -1 */
    const char *text;
    struct bytes rest;
};

bool mailbox_open(struct mailbox *mailbox, struct error *error);
/* Takes the next message into the arena. False if none has come. */
bool mailbox_take(struct mailbox *mailbox, struct arena *arena, struct letter *letter);
void mailbox_close(struct mailbox *mailbox);

#endif
