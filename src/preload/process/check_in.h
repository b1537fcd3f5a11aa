/* Sends a message to the `run` or `check` that started this process. See recording/check_in.h. */
#ifndef CMT_PROCESS_CHECK_IN_H
#define CMT_PROCESS_CHECK_IN_H

#include "recording/check_in.h"
#include "recording/writer.h"

#include <stdbool.h>

/* False if there is no run, or it did not take the whole message. Safe in a signal handler. */
bool check_in(enum check_in_kind kind, const char *text, const void *bytes, size_t size);

/* Tells the run of this process's new recording. */
void check_in_begin(const struct writer *writer);
/* Keeps a brief process that could not check in from ending before the run has looked at it. Safe
 * in a signal handler. */
void check_in_wait_until_found(const struct writer *writer);

#endif
