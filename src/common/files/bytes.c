#include "common/files/bytes.h"

#include "common/units.h"
#include "common/util.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define LARGEST_FILE ((size_t)4 << 30)

static bool too_large(const char *name, size_t limit, struct error *error)
{
    return fail(error, "%s is larger than the limit of %s", name, format_size(limit).text);
}

static bool read_up_to(struct arena *arena, int descriptor, const char *name, size_t limit,
                       struct bytes *bytes, struct error *error)
{
    struct stat status;
    size_t stated = fstat(descriptor, &status) == 0 ? (size_t)status.st_size : 0;
    if (stated > limit)
        return too_large(name, limit, error);
    size_t room = stated + 4096;
    *bytes = (struct bytes){arena_alloc(arena, room + 1, 1), 0};
    for (;;) {
        ssize_t got = read(descriptor, bytes->data + bytes->size, room - bytes->size);
        if (got == 0)
            return true;
        if (got < 0 && errno != EINTR)
            return fail(error, "cannot read %s: %s", name, strerror(errno));
        bytes->size += (size_t)MAX(got, 0);
        if (bytes->size > limit)
            return too_large(name, limit, error);
        if (bytes->size == room) {
            room = 2 * room < limit ? 2 * room : limit + 1;
            bytes->data = memcpy(arena_alloc(arena, room + 1, 1), bytes->data, bytes->size);
        }
    }
}

bool read_descriptor(struct arena *arena, int descriptor, const char *name, struct bytes *bytes,
                     struct error *error)
{
    return read_up_to(arena, descriptor, name, LARGEST_FILE, bytes, error);
}

bool read_file_up_to(struct arena *arena, const char *path, size_t limit, struct bytes *bytes,
                     struct error *error)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return fail(error, "cannot read %s: %s", path, strerror(errno));
    bool whole = read_up_to(arena, descriptor, path, limit, bytes, error);
    close(descriptor);
    return whole;
}

bool read_file(struct arena *arena, const char *path, struct bytes *bytes, struct error *error)
{
    return read_file_up_to(arena, path, LARGEST_FILE, bytes, error);
}
