#include "cli/watch/roster.h"

#include "common/files/file.h"
#include "common/text.h"
#include "recording/folder.h"
#include "recording/reader.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    SPARE_DESCRIPTORS = 256, /* for the mailbox, and for the binaries that the analysis opens */
    MOST_LOST_NAMED = 8,
};

/* The command has been started by now, so it does not inherit the higher limit. */
static bool has_room_for(int file)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0)
        return false;
    if (limit.rlim_cur < limit.rlim_max && (rlim_t)file + SPARE_DESCRIPTORS >= limit.rlim_cur) {
        struct rlimit raised = {limit.rlim_max, limit.rlim_max};
        limit = setrlimit(RLIMIT_NOFILE, &raised) == 0 ? raised : limit;
    }
    return (rlim_t)file + MIN(SPARE_DESCRIPTORS, limit.rlim_cur / 2) < limit.rlim_cur;
}

static void hold(struct roster *roster, struct member *member, const char *path, int file)
{
    struct stat status;
    bool known = (file >= 0 ? fstat(file, &status) : stat(path, &status)) == 0;
    if (member->file >= 0)
        close(member->file);
    if (file >= 0 && !has_room_for(file)) {
        close(file);
        file = -1;
    }
    *member = (struct member){.pid = member->pid,
                              .has_used_driver = member->has_used_driver,
                              .path = arena_strdup(roster->arena, path),
                              .file = file,
                              .device = known ? status.st_dev : 0,
                              .inode = known ? status.st_ino : 0};
}

static struct member *enrol(struct roster *roster, int pid, const char *path, int file)
{
    struct member *member = ARENA_PUSH(roster->arena, roster->members);
    *member = (struct member){.pid = pid, .file = -1};
    hold(roster, member, path, file);
    for (size_t i = 0; i < roster->driver_users.count && !member->has_used_driver; i++)
        if (roster->driver_users.items[i].pid == pid) {
            roster->driver_users.items[i] =
                roster->driver_users.items[--roster->driver_users.count];
            member->has_used_driver = true;
        }
    return member;
}

/* The latest, since a process that calls exec checks in again. */
static struct member *member_with(const struct roster *roster, int pid)
{
    for (size_t i = roster->members.count; i-- > 0;)
        if (roster->members.items[i].pid == pid)
            return &roster->members.items[i];
    return NULL;
}

static bool leads_to(const char *path, const struct member *member)
{
    struct stat status;
    return stat(path, &status) == 0 && status.st_dev == member->device &&
           status.st_ino == member->inode;
}

/* Null if we cannot reach the recording. */
static const char *path_for_us(struct arena *arena, const struct member *member)
{
    if (leads_to(member->path, member))
        return member->path;
    return member->file < 0 ? NULL : arena_printf(arena, "/proc/self/fd/%d", member->file);
}

/* Only the run's folder is written to, since the sender may have fewer rights than we have. */
static bool save(struct roster *roster, struct member *member, const char *name, struct bytes bytes)
{
    char folder[PATH_MAX], path[PATH_MAX];
    struct error error;
    if (!roster->folder || !folder_for_recordings(roster->folder, folder, &error))
        return false;
    int file = folder_create_recording(folder, name, member->pid, path);
    if (file < 0)
        return false;
    if (!write_all(file, bytes.data, bytes.size)) {
        unlink(path);
        close(file);
        return false;
    }
    const char *earlier = arena_printf(roster->arena, "%s/%s", folder, base_name(member->path));
    if (leads_to(earlier, member) && strcmp(earlier, path) != 0)
        unlink(earlier);
    hold(roster, member, path, file);
    return true;
}

static void take_recording(struct roster *roster, const struct letter *letter)
{
    if (!letter->rest.size)
        return;
    struct member *member = member_with(roster, letter->pid) ?: enrol(roster, letter->pid, "", -1);
    if (save(roster, member, letter->text, letter->rest))
        return;
    member->bytes =
        (struct bytes){arena_alloc(roster->arena, letter->rest.size, 1), letter->rest.size};
    memcpy(member->bytes.data, letter->rest.data, letter->rest.size);
}

static struct member *holder_of(const struct roster *roster, int pid, int file)
{
    struct member *member = member_with(roster, pid);
    struct stat status;
    return member && fstat(file, &status) == 0 && status.st_dev == member->device &&
                   status.st_ino == member->inode
               ? member
               : NULL;
}

/* A member answers for one use of the driver. The next under its pid is another program's. */
static void take_driver_user(struct roster *roster, const struct letter *letter)
{
    struct member *member = member_with(roster, letter->pid);
    if (member && !member->has_used_driver)
        member->has_used_driver = true;
    else
        *ARENA_PUSH(roster->arena, roster->driver_users) =
            (struct driver_user){letter->pid, arena_strdup(roster->arena, letter->text)};
}

static void take_letter(struct roster *roster, const struct letter *letter)
{
    char *rest;
    if (letter->kind == CHECK_IN_BEGAN) {
        struct member *found_earlier = holder_of(roster, letter->pid, letter->file);
        if (found_earlier)
            hold(roster, found_earlier, letter->text, letter->file);
        else
            enrol(roster, letter->pid, letter->text, letter->file);
        return;
    }
    if (letter->file >= 0)
        close(letter->file);
    if (letter->kind == CHECK_IN_RECORDING) {
        take_recording(roster, letter);
    } else if (letter->kind == CHECK_IN_STOPPING) {
        int pid = (int)strtol(letter->text, &rest, 10);
        uint64_t start_time = strtoull(rest, &rest, 10);
        *ARENA_PUSH(roster->arena, roster->stopped) =
            (struct stop){pid, start_time, strtoull(rest, NULL, 10)};
    } else if (letter->kind == CHECK_IN_DRIVER) {
        take_driver_user(roster, letter);
    }
}

void roster_update(struct roster *roster)
{
    for (bool taken = true; taken;) {
        struct arena arena = {0};
        struct letter letter;
        if ((taken = mailbox_take(&roster->mailbox, &arena, &letter)))
            take_letter(roster, &letter);
        arena_free(&arena);
    }
}

void roster_add(struct roster *roster, int pid, const char *path)
{
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    const struct member *member = member_with(roster, pid);
    if (file >= 0 ? !holder_of(roster, pid, file) : !member)
        member = enrol(roster, pid, strstr(path, "memfd:" UNSAVED_RECORDING) ? "" : path, file);
    else if (file >= 0)
        close(file);
    /* The process may be waiting at its exit for this sign that it was found. */
    if (member->file >= 0)
        fcntl(member->file, F_OFD_SETLK, &(struct flock){.l_type = F_RDLCK});
}

/* Its parent could not note the stop in the recording itself. */
static void note_late_stop(const struct roster *roster, const char *path,
                           const struct rec_header *header)
{
    EACH (stop, roster->stopped)
        if (stop->pid == header->pid && stop->start_time == header->start_time)
            identity_note_stop(path, header->pid, stop->tick);
}

/* "PROGRAM.PID.cmt" gives "PROGRAM". */
static const char *program_in(struct arena *arena, const char *path)
{
    const char *name = base_name(path);
    return arena_printf(arena, "%.*s", (int)strcspn(name, "."), name);
}

static void rescue(struct roster *roster, struct member *member, struct arena *arena)
{
    const char *path = path_for_us(arena, member);
    struct rec_header header;
    enum process_state state;
    struct error error;
    if (member->bytes.data || !path || !recording_peek(path, &header, &state, &error) ||
        state == STATE_RUNNING)
        return;
    if (state == STATE_KILLED && !header.stop_tick)
        note_late_stop(roster, path, &header);
    /* A file that was only moved may be found in the folder, and must not be there twice. */
    struct bytes bytes = {0};
    const char *moved_to =
        path == member->path ? NULL : realpath(path, arena_alloc(arena, PATH_MAX, 1));
    if (moved_to && leads_to(moved_to, member))
        member->path = arena_strdup(roster->arena, moved_to);
    else if (path != member->path && read_file(arena, path, &bytes, &error))
        save(roster, member, program_in(arena, member->path), bytes);
}

void roster_rescue(struct roster *roster)
{
    EACH (member, roster->members) {
        struct arena arena = {0};
        rescue(roster, member, &arena);
        arena_free(&arena);
    }
}

/* The whole recording takes the place of the part that its file holds. */
static void add_from_memory(const struct member *member, struct inputs *inputs)
{
    struct input *input = NULL;
    EACH (found, inputs->list)
        if (member->inode && found->device == member->device && found->inode == member->inode)
            input = found;
    input = input ?: ARENA_PUSH(inputs->arena, inputs->list);
    *input = (struct input){.path = "not saved", .bytes = member->bytes, .was_found = true};
}

void roster_collect(const struct roster *roster, struct inputs *inputs)
{
    size_t lost = 0;
    EACH (member, roster->members) {
        const char *path = path_for_us(inputs->arena, member);
        if (member->bytes.data)
            add_from_memory(member, inputs);
        else if (path)
            inputs_add_found(inputs, path, NULL);
        else if (++lost <= MOST_LOST_NAMED)
            *ARENA_PUSH(inputs->arena, inputs->gaps) =
                *member->path
                    ? arena_printf(inputs->arena, "the recording of process %d is gone: %s",
                                   member->pid, member->path)
                    : arena_printf(inputs->arena,
                                   "process %d could make no file for its recording, and has not "
                                   "handed it over at an exit; choose a --dir that it can write to",
                                   member->pid);
    }
    if (lost > MOST_LOST_NAMED)
        *ARENA_PUSH(inputs->arena, inputs->gaps) = arena_printf(
            inputs->arena, "%zu more processes have no recording", lost - MOST_LOST_NAMED);
}

void roster_close(struct roster *roster)
{
    mailbox_close(&roster->mailbox);
    EACH (member, roster->members)
        if (member->file >= 0)
            close(member->file);
    roster->members.count = 0;
}
