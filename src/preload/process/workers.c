/* A parent that ends its workers, as multiprocessing.Pool does, has not cut the run short. So kill
 * notes in the worker's recording that this end was meant. All here is safe in a signal handler. */
#include "common/clock.h"
#include "common/files/process_status.h"
#include "common/text.h"
#include "preload/process/check_in.h"
#include "preload/process/tracer.h"
#include "preload/system/originals.h"
#include "recording/identity.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>

enum {
    MOST_GENERATIONS = 64
};

/* It is mapped, since a signal handler's stack may be small. */
struct scratch {
    _Alignas(struct dirent64) char entries[8192];
    char maps[4 * PATH_MAX], text[64], path[64];
};

static bool note_in_mapping(const char *line, pid_t pid, uint64_t tick)
{
    const char *path = strchr(line, '/');
    return path && ends_with(path, REC_EXTENSION) && identity_note_stop(path, pid, tick);
}

static bool note_in_recording(struct scratch *scratch, pid_t pid, uint64_t tick)
{
    snprintf(scratch->path, sizeof scratch->path, "/proc/%d/maps", pid);
    int maps = open(scratch->path, O_RDONLY | O_CLOEXEC);
    if (maps < 0)
        return false;
    bool noted = false;
    size_t kept = 0;
    ssize_t got;
    while (!noted && (got = read(maps, scratch->maps + kept, sizeof scratch->maps - kept)) > 0) {
        char *line = scratch->maps, *end = line + kept + got, *newline;
        for (; !noted && (newline = memchr(line, '\n', (size_t)(end - line))); line = newline + 1) {
            *newline = '\0';
            noted = note_in_mapping(line, pid, tick);
        }
        kept = (size_t)(end - line);
        memmove(scratch->maps, line, kept);
    }
    close(maps);
    return noted;
}

/* The recording may be out of our reach, or be begun just before the signal arrives. The run has a
 * hold on it in either case. */
static void note_worker(struct scratch *scratch, pid_t pid)
{
    uint64_t tick = clock_ns(CLOCK_MONOTONIC_COARSE);
    if (note_in_recording(scratch, pid, tick))
        return;
    snprintf(scratch->text, sizeof scratch->text, "%d %" PRIu64 " %" PRIu64, pid,
             identity_start_time(pid), tick);
    check_in(CHECK_IN_STOPPING, scratch->text, NULL, 0);
}

/* A worker need not be our child, since a fork server or a shell may have started it for us. */
static bool is_descendant(pid_t pid)
{
    struct process_status status;
    for (int i = 0; i < MOST_GENERATIONS && pid > 0 && process_status_read(pid, &status); i++)
        if ((pid = status.parent) == getpid())
            return true;
    return false;
}

static void note_group(struct scratch *scratch, pid_t group)
{
    int folder = open("/proc", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return;
    long size;
    while ((size = syscall(SYS_getdents64, folder, scratch->entries, sizeof scratch->entries)) > 0)
        for (long at = 0; at < size;) {
            const struct dirent64 *entry = (const void *)(scratch->entries + at);
            pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
            if (pid > 0 && getpgid(pid) == group && is_descendant(pid))
                note_worker(scratch, pid);
            at += entry->d_reclen;
        }
    close(folder);
}

/* The timeout command ends a job that has not finished, which is no normal end. */
static bool is_meant_end(int number)
{
    return (number == SIGTERM || number == SIGKILL || number == SIGINT || number == SIGHUP ||
            number == SIGQUIT) &&
           strcmp(program_invocation_short_name, "timeout") != 0;
}

static void note_workers(pid_t target)
{
    int saved = errno, cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    struct scratch *scratch =
        mmap(NULL, sizeof *scratch, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (scratch != MAP_FAILED) {
        if (target <= 0)
            note_group(scratch, target ? -target : getpgrp());
        else if (is_descendant(target))
            note_worker(scratch, target);
        munmap(scratch, sizeof *scratch);
    }
    pthread_setcancelstate(cancel_state, NULL);
    errno = saved;
}

EXPORT int kill(pid_t pid, int number)
{
    if (is_meant_end(number) && pid != -1 && pid != INT_MIN)
        note_workers(pid);
    return ORIGINAL(kill)(pid, number);
}

EXPORT int killpg(pid_t group, int number)
{
    if (is_meant_end(number) && group >= 0)
        note_workers(-group);
    return ORIGINAL(killpg)(group, number);
}
