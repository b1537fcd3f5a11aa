/* A command's run under the tracer, from its start to the one report of all its processes. */
#ifndef CMT_SESSION_H
#define CMT_SESSION_H

#include "cli/command.h"
#include "report/report.h"

/* Returns the command's status, or as a gate the verdict's if the command succeeded. */
int session_run(struct invocation *invocation, bool as_gate);

/* Is given the report before it is judged, and the run's folder, which may be null. */
typedef void session_sequel(void *argument, struct report *report, const char *folder);
/* As a gate, with a sequel that may add to the report. */
int session_run_then(struct invocation *invocation, session_sequel *sequel, void *argument);

#endif
