/* Keeps the user's labels, paths and symbols from being taken for anything but text. */
#ifndef CMT_ESCAPE_H
#define CMT_ESCAPE_H

#include "common/arena.h"

#include <stdio.h>

/* Valid UTF-8 on one line, which neither a terminal nor a CI runner acts on: the rest is spelt
 * \x1b or \u202e. Null gives "". */
const char *printable(struct arena *arena, const char *text);

/* Copies text, writing replacements[i] in place of specials[i]. */
void write_replacing(FILE *out, const char *text, const char *specials,
                     const char *const *replacements);
/* For XML and HTML, in content or in a quoted attribute. The text is printable, but for newlines.
 */
void write_xml(FILE *out, const char *text);

/* About how many columns printable text takes. */
size_t text_width(const char *text);

#endif
