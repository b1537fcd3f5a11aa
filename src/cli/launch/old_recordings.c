#include "cli/launch/old_recordings.h"

#include "cli/io/dumps.h"
#include "cli/launch/copies_folder.h"
#include "cli/os/files.h"
#include "common/text.h"
#include "common/units.h"
#include "recording/binary_copies.h"
#include "recording/folder.h"
#include "recording/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum {
    KEEP_SECONDS = 7 * 24 * 60 * 60
};

/* Writes through a mapping need not change a file's time, so the header has the last word. */
static bool ended_before(const char *path, time_t limit)
{
    struct rec_header header;
    enum process_state state;
    struct error error;
    if (!recording_peek(path, &header, &state, &error))
        return true;
    return (state != STATE_RUNNING || header.flags & REC_DETACHED) && state != STATE_UNKNOWN &&
           (header.ended_at < KEEP_SECONDS * NS_PER_SECOND ||
            (header.began + header.ended_at) / NS_PER_SECOND < (uint64_t)limit);
}

static bool run_is_going(const char *folder)
{
    int descriptor = open(folder, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    bool is_locked = flock(descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    close(descriptor);
    return is_locked;
}

static void clear_folder(struct arena *arena, const char *folder, time_t limit)
{
    struct option_list paths = folder_entries(arena, folder);
    EACH (path, paths) {
        const char *name = base_name(*path);
        struct stat status;
        if (lstat(*path, &status) != 0 || status.st_mtime > limit)
            continue;
        if (S_ISDIR(status.st_mode) && starts_with(name, RUN_FOLDER_PREFIX) &&
            !run_is_going(*path)) {
            clear_folder(arena, *path, limit);
            /* One that was empty already may be of a run that has yet to use CUDA. */
            struct stat after;
            if (lstat(*path, &after) == 0 && after.st_mtime > limit)
                rmdir(*path);
        } else if (S_ISDIR(status.st_mode) && starts_with(name, BINARY_COPIES_PREFIX)) {
            copies_folder_remove(arena, *path);
        } else if (S_ISREG(status.st_mode) &&
                   (ends_with(name, REC_EXTENSION) ? ended_before(*path, limit)
                                                   : strstr(name, DUMP_INFIX) != NULL)) {
            unlink(*path);
        }
    }
}

void clear_old_recordings(void)
{
    char folder[PATH_MAX];
    struct error error;
    struct arena arena = {0};
    if (folder_for_recordings(NULL, folder, &error))
        clear_folder(&arena, folder, time(NULL) - KEEP_SECONDS);
    arena_free(&arena);
}
