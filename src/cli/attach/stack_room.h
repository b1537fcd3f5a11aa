/* Whether a held thread's stack has room for calls. The mappings alone do not say: a program may
 * cut a stack from the heap, and the main stack is only mapped as far as it has been used. */
#ifndef CMT_ATTACH_STACK_ROOM_H
#define CMT_ATTACH_STACK_ROOM_H

#include "cli/attach/target.h"

/* `descriptor` is the thread's pthread_t. False for a stack that libc does not know, such as a
 * fiber's. */
bool stack_has_room(const struct target *target, uint64_t descriptor, uint64_t top);

#endif
