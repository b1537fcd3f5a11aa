/* Reads text files that people write and editors save. They are UTF-8, or UTF-16 with a byte-order
 * mark, and may have any line ending. */
#ifndef CMT_TEXT_FILE_H
#define CMT_TEXT_FILE_H

#include "common/files/bytes.h"
#include "common/util.h"

#include <stdint.h>

/* Turns the bytes into UTF-8 with no byte-order mark. `name` is for the error message. */
bool text_decode(struct arena *arena, const char *name, struct bytes *bytes, struct error *error);

struct text_line {
    char *text;
    uint32_t number;
};

struct text_lines {
    struct text_line *items;
    size_t count;
};

/* Reads the lines that are neither blank nor a '#' comment, without the spaces around them. */
bool text_file_lines(struct arena *arena, const char *path, struct text_lines *lines,
                     struct error *error);

/* Cuts the spaces off both ends, in place. */
char *trim(char *text);

#endif
