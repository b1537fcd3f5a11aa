#include "cli/os/processes.h"

#include "cli/os/files.h"
#include "common/files/process_status.h"
#include "common/text.h"
#include "common/units.h"
#include "common/util.h"
#include "recording/format.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define DELETED " (deleted)"

bool process_read(struct arena *arena, int pid, struct running *process)
{
    struct process_status status;
    if (pid <= 0 || !process_status_read(pid, &status))
        return false;
    *process = (struct running){
        .pid = pid,
        .parent = status.parent,
        .name = arena_strdup(arena, status.name),
        .image = stable_hash(status.name) + status.stack_address,
    };
    return true;
}

struct running_list processes_below(struct arena *arena, int pid)
{
    struct running_list all = {0}, family = {0};
    struct option_list folders = folder_entries(arena, "/proc");
    EACH (folder, folders) {
        struct running process;
        uint64_t number;
        if (parse_count(base_name(*folder), &number) && process_read(arena, (int)number, &process))
            *ARENA_PUSH(arena, all) = process;
    }
    if (!pid)
        return all;
    EACH (process, all)
        if (process->pid == pid)
            *ARENA_PUSH(arena, family) = *process;
    /* The bound holds even if reused pids have made a cycle. */
    for (size_t i = 0; i < family.count && family.count < all.count; i++)
        EACH (process, all)
            if (process->parent == family.items[i].pid)
                *ARENA_PUSH(arena, family) = *process;
    return family;
}

int own_pid_in_proc(void)
{
    char name[16] = "";
    uint64_t self;
    return readlink("/proc/self", name, sizeof name - 1) > 0 && parse_count(name, &self) ? (int)self
                                                                                         : 0;
}

struct running_list own_descendants(struct arena *arena)
{
    int self = own_pid_in_proc();
    struct running_list family = self ? processes_below(arena, self) : (struct running_list){0};
    return family.count ? (struct running_list){family.items + 1, family.count - 1} : family;
}

/* The kernel writes a path as our root sees it, or else as the root of the process's mounts does.
 * After a chroot there, the process's own root lies somewhere along it. */
static char *reach(struct arena *arena, int pid, char *path)
{
    for (const char *tail = path; tail; tail = strchr(tail + 1, '/')) {
        char *inside = arena_printf(arena, "/proc/%d/root%s", pid, tail);
        if (access(inside, R_OK) == 0)
            return same_file(inside, path) ? path : inside;
    }
    return access(path, R_OK) == 0 ? path : NULL;
}

static void add_once(struct arena *arena, struct option_list *list, char *path)
{
    EACH (item, *list)
        if (strcmp(*item, path) == 0)
            return;
    *ARENA_PUSH(arena, *list) = path;
}

/* "START-END PERMISSIONS OFFSET DEVICE INODE PATH" */
static void note_mapping(struct arena *arena, int pid, char *line, struct mappings *mappings)
{
    char *path = strchr(line, '/');
    if (!path)
        return;
    mappings->has_tracer |= starts_with(base_name(path), "libcumemtrace.so");
    mappings->has_driver |= starts_with(base_name(path), "libcuda.so");
    if (!strstr(line, " rw-s "))
        return;
    bool deleted = ends_with(path, REC_EXTENSION DELETED);
    if (!deleted && !ends_with(path, REC_EXTENSION))
        return;
    char *reached = deleted ? NULL : reach(arena, pid, path);
    add_once(arena, reached ? &mappings->recordings : &mappings->lost, reached ? reached : path);
}

struct mappings process_mappings(struct arena *arena, int pid)
{
    struct mappings mappings = {0};
    struct bytes maps = {0};
    struct error error;
    mappings.readable = read_file(arena, arena_printf(arena, "/proc/%d/maps", pid), &maps, &error);
    if (!mappings.readable)
        return mappings;
    mappings.is_whole = strstr(maps.data, "[stack]");
    for (char *line, *rest = maps.data; (line = strsep(&rest, "\n"));)
        note_mapping(arena, pid, line, &mappings);
    const char *root = arena_printf(arena, "/proc/%d/root", pid);
    if (mappings.recordings.count &&
        (!same_file(root, "/") ||
         !same_file(arena_printf(arena, "/proc/%d/ns/mnt", pid), "/proc/self/ns/mnt")))
        mappings.root = root;
    return mappings;
}
