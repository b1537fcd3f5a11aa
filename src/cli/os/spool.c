#include "cli/os/spool.h"

#include "common/arena.h"
#include "common/files/file.h"

#include <errno.h>
#include <stdlib.h>

enum {
    PIECE_SIZE = 4 << 20
};

static ssize_t write_piece(void *cookie, const char *bytes, size_t size)
{
    struct spool *spool = cookie;
    if (!spool->cause && !write_all(spool->descriptor, bytes, size))
        spool->cause = errno;
    return (ssize_t)size;
}

FILE *spool_begin(struct spool *spool, int descriptor)
{
    *spool = (struct spool){.descriptor = descriptor, .buffer = malloc(PIECE_SIZE)};
    spool->stream = fopencookie(spool, "w", (cookie_io_functions_t){.write = write_piece});
    if (!spool->buffer || !spool->stream ||
        setvbuf(spool->stream, spool->buffer, _IOFBF, PIECE_SIZE))
        out_of_memory();
    return spool->stream;
}

bool spool_end(struct spool *spool)
{
    fclose(spool->stream);
    free(spool->buffer);
    errno = spool->cause;
    return !spool->cause;
}
