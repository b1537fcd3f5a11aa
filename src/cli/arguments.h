/* The words after a subcommand's name. */
#ifndef CMT_ARGUMENTS_H
#define CMT_ARGUMENTS_H

#include "cli/command.h"

/* Fills in the options, operands and program of an invocation whose command is set. */
bool arguments_parse(struct invocation *invocation, char **words, struct error *error);

#endif
