#include "cli/launch/run_folder.h"

#include "cli/launch/old_recordings.h"
#include "cli/os/files.h"
#include "cli/os/message.h"
#include "common/text.h"
#include "common/units.h"
#include "recording/folder.h"
#include "recording/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

enum {
    MOST_NAMESAKES = 99, /* a number up to this is not taken for a pid */
    INNER_BITS = 24      /* of a run's id; they are 0 unless it runs inside another */
};

static uint64_t outermost_of(uint64_t run_id)
{
    return run_id >> INNER_BITS << INNER_BITS;
}

/* A run inside another takes the first part of its id from that one, which can then claim it. */
static uint64_t new_run_id(void)
{
    uint64_t id = (uint64_t)time(NULL) << 24 ^ (uint64_t)getpid();
    while (getrandom(&id, sizeof id, GRND_NONBLOCK) < 0 && errno == EINTR)
        continue;
    const char *inherited = getenv(OPTION_RUN_ID);
    uint64_t outer;
    if (inherited && parse_count(inherited, &outer))
        return outermost_of(outer) | (id - outermost_of(id)) | 1;
    return outermost_of(id >> 1) | UINT64_C(1) << INNER_BITS;
}

static bool open_shared(struct arena *arena, struct run_folder *folder, const char *dir,
                        struct error *error)
{
    char path[PATH_MAX];
    if (!folder_for_recordings(dir, path, error))
        return false;
    folder->path = arena_strdup(arena, path);
    folder->earlier = folder_entries(arena, path);
    return true;
}

static bool open_own(struct arena *arena, struct run_folder *folder, struct error *error)
{
    char parent[PATH_MAX];
    if (!folder_for_recordings(NULL, parent, error))
        return false;
    clear_old_recordings();
    folder->path = mkdtemp(arena_printf(arena, "%s/" RUN_FOLDER_PREFIX "XXXXXX", parent));
    folder->is_own = folder->path;
    /* The lock keeps other runs from clearing it, however long this one lasts. */
    folder->lock = folder->path ? open(folder->path, O_RDONLY | O_CLOEXEC) : -1;
    if (folder->lock >= 0)
        flock(folder->lock, LOCK_SH | LOCK_NB);
    return folder->path || fail(error, "cannot write to %s: %s", parent, strerror(errno));
}

struct run_folder run_folder_open(struct arena *arena, const char *dir)
{
    struct run_folder folder = {.run_id = new_run_id(), .lock = -1};
    struct error error;
    if (dir && !open_shared(arena, &folder, dir, &error))
        say("%s; recording in the default folder instead", error.message);
    if (!folder.path && !open_own(arena, &folder, &error))
        say("%s; the recordings will not be kept", error.message);
    return folder;
}

/* A file with no header cannot say whose it is. If it is new and its process is gone, it is taken
 * to be ours; while that lives, it may be another run's that is just being begun. */
static bool is_orphan(const char *path)
{
    /* PROGRAM.PID.cmt, or a namesake's PROGRAM.PID.N.cmt, which is taken to be ours. */
    const char *name = base_name(path);
    const char *dot = memrchr(name, '.', strlen(name) - strlen(REC_EXTENSION));
    long pid = dot ? strtol(dot + 1, NULL, 10) : 0;
    return pid <= MOST_NAMESAKES || pid > INT_MAX || kill((pid_t)pid, 0) != 0;
}

static bool is_ours(const struct run_folder *folder, const char *path, bool *busy)
{
    if (!ends_with(path, REC_EXTENSION))
        return false;
    EACH (earlier, folder->earlier)
        if (strcmp(*earlier, path) == 0)
            return false;
    struct rec_header header;
    enum process_state state;
    struct error error;
    if (!recording_peek(path, &header, &state, &error))
        return folder->is_own || is_orphan(path);
    if (!folder->is_own && header.run_id != folder->run_id &&
        outermost_of(header.run_id) != folder->run_id)
        return false;
    *busy |= header.flags & REC_USED_CUDA && (state == STATE_RUNNING || state == STATE_UNKNOWN);
    return true;
}

static bool scan(const struct run_folder *folder, struct inputs *inputs)
{
    bool busy = false;
    if (!folder->path)
        return false;
    struct option_list paths = folder_entries(inputs->arena, folder->path);
    /* If the job has removed the folder, the roster knows what was in it. */
    if (errno && errno != ENOENT)
        *ARENA_PUSH(inputs->arena, inputs->gaps) = arena_printf(
            inputs->arena, "cannot read the recordings in %s: %s", folder->path, strerror(errno));
    EACH (path, paths)
        if (is_ours(folder, *path, &busy))
            inputs_add_found(inputs, *path, NULL);
    return busy;
}

void run_folder_collect(const struct run_folder *folder, struct inputs *inputs)
{
    scan(folder, inputs);
}

bool run_folder_is_busy(const struct run_folder *folder)
{
    struct arena arena = {0};
    bool busy = scan(folder, &(struct inputs){.arena = &arena});
    arena_free(&arena);
    return busy;
}

void run_folder_close(const struct run_folder *folder)
{
    if (folder->is_own)
        rmdir(folder->path);
    if (folder->lock >= 0)
        close(folder->lock);
}
