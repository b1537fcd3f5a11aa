#include "cli/processes.h"

#include "cli/files.h"
#include "common/text.h"
#include "common/units.h"
#include "common/util.h"
#include "recording/format.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define DELETED " (deleted)"

static bool read_process(struct arena *arena, const char *folder, struct running *process)
{
    uint64_t pid;
    struct bytes line = {0};
    struct error error;
    if (!parse_count(base_name(folder), &pid) ||
        !read_file(arena, arena_printf(arena, "%s/stat", folder), &line, &error))
        return false;
    /* "PID (NAME) STATE PARENT ...", where the name may hold any character. */
    char *name = strchr(line.data, '('), *end = strrchr(line.data, ')');
    if (!name || !end || strlen(end) < strlen(") S 1") || end[2] == 'Z')
        return false;
    *end = '\0';
    *process = (struct running){(int)pid, (int)strtol(end + 4, NULL, 10), name + 1};
    return true;
}

struct running_list processes_below(struct arena *arena, int pid)
{
    struct running_list all = {0}, family = {0};
    struct option_list folders = folder_entries(arena, "/proc");
    EACH (folder, folders) {
        struct running process;
        if (read_process(arena, *folder, &process))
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

struct running_list own_descendants(struct arena *arena)
{
    /* Not getpid: /proc may be that of an outer pid namespace. */
    char name[16] = "";
    uint64_t self;
    if (readlink("/proc/self", name, sizeof name - 1) < 0 || !parse_count(name, &self))
        return (struct running_list){0};
    struct running_list family = processes_below(arena, (int)self);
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
