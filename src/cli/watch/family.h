/* Follows our descendants as they come and go. Other processes are read only once, so a look stays
 * cheap on a machine with thousands of them. */
#ifndef CMT_FAMILY_H
#define CMT_FAMILY_H

#include "cli/os/processes.h"
#include "common/util.h"

#include <sys/types.h>

struct relative {
    struct running process;
    bool is_descendant;
    bool is_settled; /* for the caller to set; an exec or a change of network clears it */
    ino_t network;   /* its namespace, if it is a descendant */
};

struct family {
    struct arena arena;
    LIST(struct relative) all; /* by pid */
};

void family_update(struct family *family);

#endif
