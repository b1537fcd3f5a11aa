#include "recording/walk_request.h"

#include "common/clock.h"
#include "common/units.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Each side sleeps on a bit of its own, so that an answer is not taken for a request. */
enum {
    REQUEST = 1,
    ANSWER = 2
};

static long futex(const struct rec_header *header, int operation, uint32_t value,
                  const struct timespec *until, uint32_t bit)
{
    return syscall(SYS_futex, &header->walk_answers, operation, value, until, NULL, bit);
}

static uint32_t answers(const struct rec_header *header)
{
    return __atomic_load_n(&header->walk_answers, __ATOMIC_ACQUIRE);
}

bool walk_request_await(struct rec_header *header)
{
    while (futex(header, FUTEX_WAIT_BITSET, answers(header), NULL, REQUEST) != 0)
        if (errno != EAGAIN && errno != EINTR)
            return false;
    return true;
}

void walk_request_answer(struct rec_header *header)
{
    __atomic_fetch_add(&header->walk_answers, 1, __ATOMIC_RELEASE);
    futex(header, FUTEX_WAKE_BITSET, INT_MAX, NULL, ANSWER);
}

bool walk_request_send(const struct rec_header *header)
{
    return futex(header, FUTEX_WAKE_BITSET, 1, NULL, REQUEST) > 0;
}

void walk_request_wait(const struct rec_header *header, uint32_t before, uint64_t deadline)
{
    struct timespec until = {(time_t)(deadline / NS_PER_SECOND), (long)(deadline % NS_PER_SECOND)};
    while (answers(header) == before &&
           (futex(header, FUTEX_WAIT_BITSET, before, &until, ANSWER) == 0 || errno == EINTR))
        continue;
}

/* Null if the file is no recording of a Python process that still runs. */
static struct rec_header *map_header(const char *path)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return NULL;
    struct stat status;
    struct rec_header *header = MAP_FAILED;
    if (fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode) &&
        status.st_size >= REC_HEADER_SIZE)
        header = mmap(NULL, REC_HEADER_SIZE, PROT_READ, MAP_SHARED, descriptor, 0);
    close(descriptor);
    if (header == MAP_FAILED)
        return NULL;
    if (memcmp(header->magic, REC_MAGIC, sizeof header->magic) == 0 && header->flags & REC_PYTHON &&
        header->ending == END_NONE)
        return header;
    munmap(header, REC_HEADER_SIZE);
    return NULL;
}

void walk_request_all(const char *const *paths, size_t count)
{
    struct request {
        struct rec_header *header;
        uint32_t before;
        bool is_heard;
    } *requests = calloc(count, sizeof *requests);
    for (size_t i = 0; requests && i < count; i++)
        if ((requests[i].header = map_header(paths[i]))) {
            requests[i].before = answers(requests[i].header);
            requests[i].is_heard = walk_request_send(requests[i].header);
        }
    uint64_t deadline = clock_ns(CLOCK_MONOTONIC) + WALK_PATIENCE_NS;
    for (size_t i = 0; requests && i < count; i++) {
        if (requests[i].is_heard)
            walk_request_wait(requests[i].header, requests[i].before, deadline);
        if (requests[i].header)
            munmap(requests[i].header, REC_HEADER_SIZE);
    }
    free(requests);
}
