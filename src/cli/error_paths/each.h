/* check --fail-alloc each: one run as it is, then one for each stack with an allocation failing. */
#ifndef CMT_EACH_H
#define CMT_EACH_H

#include "cli/command.h"

/* Returns the status of `check`. */
int check_each_error_path(struct invocation *invocation);

#endif
