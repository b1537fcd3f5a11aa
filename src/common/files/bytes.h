/* A whole file in an arena, for the command's side. */
#ifndef CMT_BYTES_H
#define CMT_BYTES_H

#include "common/arena.h"
#include "common/error.h"

/* A zero byte follows the data, which is aligned for any type. */
struct bytes {
    char *data;
    size_t size;
};

/* A file of more than `limit` bytes is refused, and so is a stream once it has given more. */
bool read_file_up_to(struct arena *arena, const char *path, size_t limit, struct bytes *bytes,
                     struct error *error);
/* The limit of these two is 4 GiB. */
bool read_file(struct arena *arena, const char *path, struct bytes *bytes, struct error *error);
bool read_descriptor(struct arena *arena, int descriptor, const char *name, struct bytes *bytes,
                     struct error *error);

#endif
