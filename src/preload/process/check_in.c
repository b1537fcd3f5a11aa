#include "preload/process/check_in.h"

#include "common/ancestor_environment.h"
#include "common/clock.h"
#include "common/units.h"
#include "preload/system/settings.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

/* A run looks at its descendants at least once a second. */
#define LONGEST_LOOK (NS_PER_SECOND * 3 / 2)

static char ancestors_keys[8 * RUN_KEY_LENGTH + 1]; /* if the job has dropped the variable */
static uint64_t found_by; /* when a run that could not be reached will have looked; or 0 */

/* A run that is stopped or busy must not hold up the job for long. */
static const struct timeval patience = {.tv_sec = 10};

static int connect_to_run(const char *key)
{
    int line = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), status;
    if (line < 0)
        return -1;
    setsockopt(line, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    struct sockaddr_un address;
    socklen_t length = run_address(key, &address);
    do
        status = connect(line, (struct sockaddr *)&address, length);
    while (status != 0 && errno == EINTR);
    /* Once the run has ended, anyone can take its name. Another user must not get our data. */
    struct ucred peer;
    length = sizeof peer;
    if (status == 0 && getsockopt(line, SOL_SOCKET, SO_PEERCRED, &peer, &length) == 0 &&
        (peer.uid == 0 || peer.uid == geteuid() || peer.uid == getuid()))
        return line;
    close(line);
    return -1;
}

static bool send_all(int line, const char *bytes, size_t size)
{
    while (size) {
        ssize_t sent = send(line, bytes, size, MSG_NOSIGNAL);
        if (sent < 0 && errno != EINTR)
            return false;
        bytes += sent < 0 ? 0 : sent;
        size -= sent < 0 ? 0 : (size_t)sent;
    }
    return true;
}

/* The file is opened anew, since the writer's own description holds the lock that stands for this
 * process's life. */
static bool send_head_with_file(int line, struct check_in_head *head, const char *path)
{
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (file < 0)
        return false;
    union {
        struct cmsghdr header;
        char room[CMSG_SPACE(sizeof file)];
    } control = {.room = {0}};
    control.header = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(sizeof file), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(&control.header), &file, sizeof file);
    struct msghdr message = {.msg_iov = &(struct iovec){head, sizeof *head},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    bool sent = sendmsg(line, &message, MSG_NOSIGNAL) == sizeof *head;
    close(file);
    return sent;
}

static bool send_to_run(const char *key, enum check_in_kind kind, const char *text,
                        const void *bytes, size_t size)
{
    int line = connect_to_run(key);
    if (line < 0)
        return false;
    struct check_in_head head = {.kind = (char)kind};
    memcpy(head.password, key + RUN_NAME_LENGTH, sizeof head.password);
    bool sent = ((kind == CHECK_IN_BEGAN && send_head_with_file(line, &head, text)) ||
                 send_all(line, (const char *)&head, sizeof head)) &&
                send_all(line, text, strlen(text) + 1) && send_all(line, bytes, size);
    /* A child that another thread has just forked may hold the socket too. */
    shutdown(line, SHUT_WR);
    close(line);
    return sent;
}

static const char *run_keys(void)
{
    return *settings_run_key() ? settings_run_key() : ancestors_keys;
}

bool check_in(enum check_in_kind kind, const char *text, const void *bytes, size_t size)
{
    const char *keys = run_keys();
    size_t count = strlen(keys) / RUN_KEY_LENGTH;
    /* Only the innermost run saves a recording that has no file, or there would be several. */
    for (size_t i = 1; i < count && *text && !size; i++)
        send_to_run(keys + i * RUN_KEY_LENGTH, kind, text, NULL, 0);
    return count && send_to_run(keys, kind, text, bytes, size);
}

static void show_unsaved_recording(void)
{
    int file = (int)syscall(SYS_memfd_create, UNSAVED_RECORDING, MFD_CLOEXEC);
    if (file < 0)
        return;
    void *mapping = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (mapping != MAP_FAILED)
        madvise(mapping, 1, MADV_DONTFORK);
    close(file);
}

void check_in_begin(const struct writer *writer)
{
    if (!*run_keys())
        variable_of_ancestors(OPTION_RUN_KEY, ancestors_keys, sizeof ancestors_keys);
    bool is_unheard = *run_keys() && !check_in(CHECK_IN_BEGAN, writer->path, NULL, 0);
    found_by = is_unheard ? clock_ns(CLOCK_MONOTONIC) + LONGEST_LOOK : 0;
    if (is_unheard && !writer->in_file)
        show_unsaved_recording();
}

static bool was_found(const struct writer *writer)
{
    struct flock lock = {.l_type = F_WRLCK};
    int file = open(writer->path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (file < 0)
        return false;
    bool is_locked = fcntl(file, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
    close(file);
    return is_locked;
}

void check_in_wait_until_found(const struct writer *writer)
{
    while (clock_ns(CLOCK_MONOTONIC) < found_by && !was_found(writer))
        nanosleep(&(struct timespec){.tv_nsec = 5000000}, NULL);
}
