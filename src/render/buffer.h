/* Output gathered in memory, for formats that quote or compress it. */
#ifndef CMT_BUFFER_H
#define CMT_BUFFER_H

#include "common/arena.h"

#include <stdio.h>

struct buffer {
    FILE *stream;
    char *bytes;
    size_t size;
};

FILE *buffer_open(struct buffer *buffer);
/* Both give the content, in the arena, and leave its length in `size`. */
const char *buffer_close(struct buffer *buffer, struct arena *arena);
const unsigned char *buffer_close_gzipped(struct buffer *buffer, struct arena *arena);

#endif
