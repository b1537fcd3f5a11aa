#include "recording/identity.h"

#include "common/files/file.h"
#include "common/files/process_status.h"

#include <errno.h>
#include <fcntl.h>
#include <stddef.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

uint64_t identity_start_time(int pid)
{
    struct process_status status;
    process_status_read(pid, &status);
    return status.start_time;
}

static uint64_t own_pid_space(void)
{
    struct stat status;
    return stat("/proc/self/ns/pid", &status) == 0 ? status.st_ino : 0;
}

static void read_boot_id(char *id, size_t size)
{
    memset(id, 0, size);
    read_small_file("/proc/sys/kernel/random/boot_id", id, size);
}

void identity_of_self(struct rec_header *header)
{
    header->pid = getpid();
    header->parent_pid = getppid();
    header->start_time = identity_start_time(0);
    header->pid_space = own_pid_space();
    read_boot_id(header->boot_id, sizeof header->boot_id);
}

static bool is_this_machine(const struct rec_header *header)
{
    char id[sizeof header->boot_id];
    read_boot_id(id, sizeof id);
    return memcmp(id, header->boot_id, sizeof id) == 0;
}

/* Whether header->pid is, here and now, the process that made the recording. */
static bool is_alive(const struct rec_header *header)
{
    return header->start_time && is_this_machine(header) && header->pid_space == own_pid_space() &&
           header->start_time == identity_start_time(header->pid);
}

bool identity_note_stop(const char *path, int pid, uint64_t tick)
{
    int descriptor = open(path, O_RDWR | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (descriptor < 0)
        return false;
    struct rec_header header;
    bool noted = pread(descriptor, &header, sizeof header, 0) == sizeof header &&
                 memcmp(header.magic, REC_MAGIC, sizeof header.magic) == 0 && header.pid == pid &&
                 pwrite(descriptor, &tick, sizeof tick, offsetof(struct rec_header, stop_tick)) > 0;
    close(descriptor);
    return noted;
}

bool identity_is_locked(int descriptor)
{
    if (flock(descriptor, LOCK_SH | LOCK_NB) != 0)
        return errno == EWOULDBLOCK;
    flock(descriptor, LOCK_UN);
    return false;
}

enum process_state identity_state(const struct rec_header *header, int descriptor)
{
    /* Life is asked before the ending is read: the other way round, a process that exits between
     * the two would seem killed. The lock speaks for processes in other containers. */
    bool lives = (header->flags & (REC_DUMP | REC_DETACHED)) ||
                 (descriptor >= 0 && identity_is_locked(descriptor)) || is_alive(header);
    uint32_t ending = __atomic_load_n(&header->ending, __ATOMIC_ACQUIRE);
    if (ending != END_NONE)
        return ending == END_EXEC ? STATE_EXECED : STATE_EXITED;
    if (lives)
        return STATE_RUNNING;
    bool would_know = (header->flags & REC_LOCKED) || header->pid_space == own_pid_space();
    return is_this_machine(header) && would_know ? STATE_KILLED : STATE_UNKNOWN;
}
