/* A command's run under the tracer, from its start to the one report of all its processes. */
#ifndef CMT_SESSION_H
#define CMT_SESSION_H

#include "cli/command.h"

/* Returns the command's status, or as a gate the verdict's if the command succeeded. */
int session_run(struct invocation *invocation, bool as_gate);

#endif
