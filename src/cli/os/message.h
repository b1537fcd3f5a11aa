/* What the command says for itself, on stderr. */
#ifndef CMT_MESSAGE_H
#define CMT_MESSAGE_H

#include "common/error.h"

/* One line, with the program's name in front and no control character inside. */
__attribute__((format(printf, 1, 2))) void say(const char *format, ...);
/* Says the error, and returns the status for it. */
int give_up(const struct error *error);
__attribute__((format(printf, 1, 2))) int refuse(const char *format, ...);

/* For options_read_environment. */
void complain(const char *message);
void keep_quiet(const char *message);

#endif
