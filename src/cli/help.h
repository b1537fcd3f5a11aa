/* The tables of commands and options, as --help. */
#ifndef CMT_HELP_H
#define CMT_HELP_H

#include "cli/command.h"

#include <stdio.h>

/* Of one command, or with null of all. */
void help_print(FILE *out, const struct command *command);

extern const char *const group_titles[GROUP_GATE + 1];
extern const char help_inputs[], help_variables[];

/* "-o, --output FILE" */
const char *option_synopsis(struct arena *arena, const struct option_row *row);
/* Null where the default goes without saying: off, zero or empty. */
const char *option_default(const struct option_row *row);

#endif
