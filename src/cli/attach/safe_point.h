/* Finds a thread that can start another one without harm. Starting a thread takes locks of malloc
 * and of the loader, so the thread must be in neither, and in no signal handler. Its stack tells.
 */
#ifndef CMT_ATTACH_SAFE_POINT_H
#define CMT_ATTACH_SAFE_POINT_H

#include "cli/attach/held_thread.h"

/* On success the thread is held and ready for calls, and the caller must release it. */
bool safe_point_reach(struct held_thread *thread, struct target *target, const struct libc *libc,
                      struct error *error);

#endif
