/* Files that people write and editors save: any of UTF-8 and UTF-16, with or without a byte order
 * mark, and any line ending. */
#ifndef CMT_TEXT_FILE_H
#define CMT_TEXT_FILE_H

#include "common/bytes.h"
#include "common/util.h"

#include <stdint.h>

/* As UTF-8 with no byte order mark. */
struct bytes text_decode(struct arena *arena, struct bytes bytes);

struct text_line {
    char *text;
    uint32_t number;
};

struct text_lines {
    struct text_line *items;
    size_t count;
};

/* The lines that are neither blank nor a '#' comment, without the spaces around them. */
bool text_file_lines(struct arena *arena, const char *path, struct text_lines *lines,
                     struct error *error);

/* Cuts the spaces off both ends, in place. */
char *trim(char *text);

#endif
