/* Text that is usually UTF-8, but may be any bytes: paths, labels and symbols. */
#ifndef CMT_UTF8_H
#define CMT_UTF8_H

#include "common/arena.h"

#include <stdint.h>

/* The length of the character that the text starts with, or 0 if it is not well formed. */
size_t utf8_decode(const char *text, uint32_t *character);

/* Well-formed UTF-8 from any bytes, and back. A stray byte B travels as the private character
 * U+EF00 + B, and so does each byte of a character that lies in that range itself. */
const char *utf8_from_bytes(struct arena *arena, const char *bytes);
const char *utf8_to_bytes(struct arena *arena, const char *text);

#endif
