/* Keeps the user's labels, paths and symbols from being taken for anything but text. */
#ifndef CMT_ESCAPE_H
#define CMT_ESCAPE_H

#include "common/arena.h"

#include <stdio.h>

/* Valid UTF-8 on one line, which neither a terminal nor a CI runner acts on: the rest is spelt
 * \x1b or \u202e. Null gives "". */
const char *printable(struct arena *arena, const char *text);

/* About how many columns printable text takes. */
size_t text_width(const char *text);

#endif
