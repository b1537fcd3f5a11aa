#include "render/buffer.h"

#include "common/util.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

enum {
    QUICK_LEVEL = 4,
    GZIP_WINDOW_BITS = MAX_WBITS + 16,
    MEMORY_LEVEL = 8
};

FILE *buffer_open(struct buffer *buffer)
{
    buffer->stream = open_memstream(&buffer->bytes, &buffer->size);
    if (!buffer->stream)
        out_of_memory();
    return buffer->stream;
}

static void finish(struct buffer *buffer)
{
    if (ferror(buffer->stream) || fclose(buffer->stream))
        out_of_memory();
}

const char *buffer_close(struct buffer *buffer, struct arena *arena)
{
    finish(buffer);
    char *copy = memcpy(arena_alloc(arena, buffer->size + 1, 1), buffer->bytes, buffer->size);
    free(buffer->bytes);
    return copy;
}

const unsigned char *buffer_close_gzipped(struct buffer *buffer, struct arena *arena)
{
    finish(buffer);
    z_stream zip = {.next_in = (unsigned char *)buffer->bytes};
    if (deflateInit2(&zip, QUICK_LEVEL, Z_DEFLATED, GZIP_WINDOW_BITS, MEMORY_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        out_of_memory();
    size_t room = deflateBound(&zip, buffer->size);
    unsigned char *packed = zip.next_out = arena_alloc(arena, room, 1);
    for (int status = Z_OK; status == Z_OK;) {
        size_t left = buffer->size - zip.total_in;
        zip.avail_in = (unsigned)MIN(left, UINT_MAX);
        zip.avail_out = (unsigned)MIN(room - zip.total_out, UINT_MAX);
        status = deflate(&zip, left > UINT_MAX ? Z_NO_FLUSH : Z_FINISH);
    }
    buffer->size = zip.total_out;
    deflateEnd(&zip);
    free(buffer->bytes);
    return packed;
}
