#include "common/files/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

size_t read_small_file(const char *path, char *text, size_t size)
{
    size_t length = 0;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    while (descriptor >= 0 && length < size - 1) {
        ssize_t got = read(descriptor, text + length, size - 1 - length);
        if (got > 0)
            length += (size_t)got;
        else if (got == 0 || errno != EINTR)
            break;
    }
    if (descriptor >= 0)
        close(descriptor);
    text[length] = '\0';
    return length;
}

bool write_all(int descriptor, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t put = write(descriptor, (const char *)bytes + done, size - done);
        if (put > 0)
            done += (size_t)put;
        else if (put < 0 && errno == EAGAIN) /* whoever shares it has made it non-blocking */
            poll(&(struct pollfd){.fd = descriptor, .events = POLLOUT}, 1, -1);
        else if (put == 0 || errno != EINTR)
            return false;
    }
    return true;
}

void make_folders_above(const char *path)
{
    char folder[PATH_MAX];
    for (size_t at = 0; path[at] && at < sizeof folder; at++) {
        folder[at] = '\0';
        if (at && path[at] == '/')
            mkdir(folder, 0777);
        folder[at] = path[at];
    }
}
