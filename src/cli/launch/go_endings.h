/* Go's runtime ends a process with a raw system call, which the tracer sees only on x86-64 and
 * where it may change the program's code. Elsewhere, the ending is known for the command's own
 * process. */
#ifndef CMT_GO_ENDINGS_H
#define CMT_GO_ENDINGS_H

#include "cli/io/inputs.h"
#include "cli/launch/child.h"

/* Marks the command's process as exited, if it is Go's and no signal ended it. */
void record_go_endings(const struct inputs *inputs, const struct child *command);

#endif
