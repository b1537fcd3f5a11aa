#include "cli/attach/target.h"

#include "common/files/bytes.h"
#include "common/files/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *proc_path(const struct target *target, const char *name)
{
    return arena_printf(target->arena, "/proc/%d/%s", target->pid, name);
}

const char *target_status(const struct target *target, const char *name)
{
    struct bytes status;
    struct error error;
    if (!read_file(target->arena, proc_path(target, "status"), &status, &error))
        return "";
    const char *label = arena_printf(target->arena, "\n%s:", name);
    const char *value = strstr(status.data, label);
    return value ? value + strlen(label) + strspn(value + strlen(label), " \t") : "";
}

static long status_number(const struct target *target, const char *name)
{
    return strtol(target_status(target, name), NULL, 10);
}

static bool is_alive(const struct target *target)
{
    char state = *target_status(target, "State");
    return state && state != 'Z' && state != 'X';
}

bool target_explain_denial(const struct target *target, struct error *error)
{
    char scope[8];
    read_small_file("/proc/sys/kernel/yama/ptrace_scope", scope, sizeof scope);
    struct stat status = {0};
    stat(proc_path(target, "mem"), &status);
    long owner = status_number(target, "Uid"), debugger = status_number(target, "TracerPid");
    if (!is_alive(target))
        return fail(error, "it has ended, or its main thread has");
    if (debugger)
        return fail(error, "a debugger (process %ld) is attached to it; detach that first",
                    debugger);
    if (*scope == '3')
        return fail(error, "this system forbids all debuggers (kernel.yama.ptrace_scope is 3); "
                           "start the job with 'cumemtrace run', or call cumemtrace.start() in it");
    if (geteuid() == 0)
        return fail(error, "even root may not debug it here; in a container, that takes "
                           "--cap-add SYS_PTRACE, which 'docker exec --privileged' has too");
    if (owner != (long)geteuid())
        return fail(error, "it belongs to user %ld; run cumemtrace as that user or with sudo",
                    owner);
    if (status.st_uid != geteuid())
        return fail(error, "it is protected from debuggers, as after setuid or PR_SET_DUMPABLE; "
                           "run cumemtrace with sudo");
    if (*scope == '1' || *scope == '2')
        return fail(error,
                    "this system lets only root debug a running process "
                    "(kernel.yama.ptrace_scope is %c); run cumemtrace with sudo",
                    *scope);
    return fail(error, "a security policy forbids debugging it (ptrace); run cumemtrace with sudo, "
                       "or give the container --cap-add SYS_PTRACE");
}

static bool may_be_entered(const struct target *target, struct error *error)
{
    enum {
        STRICT_SECCOMP = 1
    };
    if (status_number(target, "TracerPid"))
        return target_explain_denial(target, error);
    if (*target_status(target, "State") == 'T')
        return fail(error, "it is stopped; let it go on first, with: kill -CONT %d", target->pid);
    if (status_number(target, "Seccomp") == STRICT_SECCOMP)
        return fail(error, "it is in seccomp's strict mode, and may not start a thread");
    if (strncmp(target_status(target, "x86_Thread_features"), "shstk", strlen("shstk")) == 0)
        return fail(error, "it has a shadow stack, which forbids calls from outside");
    return true;
}

bool target_open(struct target *target, struct arena *arena, int pid, struct error *error)
{
    *target = (struct target){.arena = arena, .pid = pid};
    target->memory = open(proc_path(target, "mem"), O_RDWR | O_CLOEXEC);
    if (target->memory < 0)
        return target_explain_denial(target, error);
    flock(target->memory, LOCK_EX);
    if (may_be_entered(target, error) &&
        (target_read_regions(target) || fail(error, "it has ended, or its main thread has")))
        return true;
    target_close(target);
    return false;
}

void target_close(struct target *target)
{
    close(target->memory);
}

/* An address that is merely not mapped gives an error. */
bool target_is_gone(const struct target *target)
{
    char byte;
    return pread(target->memory, &byte, 1, 0) == 0;
}

bool target_read(const struct target *target, uint64_t address, void *bytes, size_t size)
{
    return pread(target->memory, bytes, size, (off_t)address) == (ssize_t)size;
}

bool target_write(const struct target *target, uint64_t address, const void *bytes, size_t size)
{
    return pwrite(target->memory, bytes, size, (off_t)address) == (ssize_t)size;
}

/* "START-END PERMISSIONS OFFSET DEVICE INODE PATH" */
bool target_read_regions(struct target *target)
{
    struct bytes maps;
    struct error error;
    target->regions.count = 0;
    if (!read_file(target->arena, proc_path(target, "maps"), &maps, &error))
        return false;
    for (char *line, *rest = maps.data; (line = strsep(&rest, "\n")) && *line;) {
        struct region *region = ARENA_PUSH(target->arena, target->regions);
        region->start = strtoull(line, &line, 16);
        region->end = strtoull(line + 1, &line, 16);
        region->is_code = line[3] == 'x';
        region->path = line + strcspn(line, "/[");
    }
    return target->regions.count;
}

const struct region *target_region_at(const struct target *target, uint64_t address)
{
    EACH (region, target->regions)
        if (address >= region->start && address < region->end)
            return region;
    return NULL;
}
