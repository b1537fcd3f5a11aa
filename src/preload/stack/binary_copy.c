/* The system calls here are raw, so that a thread cannot be cancelled in one of them. */
#include "preload/stack/binary_copy.h"

#include "common/text.h"
#include "common/util.h"
#include "preload/system/settings.h"
#include "recording/binary_copies.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    LARGEST_COPY = 8 << 20, /* This takes milliseconds. A larger binary is linked instead. */
    MOST_COPIED = 128 << 20,
    BYTES_PER_TALLY = 64 << 10,
};

/* These are not on the stack, of which the calling thread may have little. */
static char copy_path[PATH_MAX], draft_path[PATH_MAX + sizeof ".part"];

/* An installed library is not blamed, so no baseline depends on its names. */
static bool is_installed(const char *path)
{
    return starts_with(path, "/usr/lib") || starts_with(path, "/lib/") ||
           starts_with(path, "/lib64/") || strstr(path, "-packages/");
}

/* A run may have thousands of binaries, and the folder may be in memory. So its processes count
 * their copies by the length of a file that they all append to. */
static bool take_allowance(uint64_t size)
{
    static const char tallies[LARGEST_COPY / BYTES_PER_TALLY + 1];
    snprintf(draft_path, sizeof draft_path, "%.*stally", (int)(base_name(copy_path) - copy_path),
             copy_path);
    long file =
        syscall(SYS_openat, AT_FDCWD, draft_path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    if (file < 0)
        return false;
    bool is_allowed = syscall(SYS_lseek, file, 0L, SEEK_END) < MOST_COPIED / BYTES_PER_TALLY &&
                      syscall(SYS_write, file, tallies, size / BYTES_PER_TALLY + 1) > 0;
    syscall(SYS_close, file);
    return is_allowed;
}

/* A write beyond the limit on a file's size would end the process with SIGXFSZ. */
static bool should_copy(uint64_t size)
{
    struct rlimit limit;
    return size <= LARGEST_COPY && getrlimit(RLIMIT_FSIZE, &limit) == 0 &&
           MAX(size, 2 * MOST_COPIED / BYTES_PER_TALLY) < limit.rlim_cur && take_allowance(size);
}

/* Of a thousand ranks, the one that creates the draft makes the copy. The copy keeps the file's
 * time, which identifies a binary that has no build ID and tells whether a source is newer. */
static void copy_file(long file, const struct stat *status)
{
    snprintf(draft_path, sizeof draft_path, "%s.part", copy_path);
    long draft =
        syscall(SYS_openat, AT_FDCWD, draft_path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (draft < 0)
        return;
    long left = status->st_size, sent;
    while (left > 0 && (sent = syscall(SYS_sendfile, draft, file, NULL, left)) > 0)
        left -= sent;
    futimens((int)draft, (const struct timespec[]){status->st_atim, status->st_mtim});
    syscall(SYS_close, draft);
    if (left || rename(draft_path, copy_path) != 0)
        unlink(draft_path);
}

void binary_copy_save(const char *path, bool is_program, const struct rec_module *identity)
{
    const char *recordings = settings()->options.dir;
    uint64_t run_id = settings()->run_id;
    if (!recordings || !run_id || (!is_program && is_installed(path)) ||
        !binary_copies_folder(copy_path, recordings, run_id) || access(copy_path, W_OK) != 0 ||
        !binary_copy_path(copy_path, recordings, run_id, path, identity) ||
        access(copy_path, F_OK) == 0)
        return;
    long file = syscall(SYS_openat, AT_FDCWD, is_program ? "/proc/self/exe" : path,
                        O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return;
    struct stat status;
    if (fstat((int)file, &status) == 0 &&
        binary_copies_have_room(recordings, (uint64_t)status.st_size)) {
        if (should_copy((uint64_t)status.st_size))
            copy_file(file, &status);
        else /* A link outlasts rm and a linker, though not cp, which writes into the old file. */
            linkat(AT_FDCWD, path, AT_FDCWD, copy_path, AT_SYMLINK_FOLLOW);
    }
    syscall(SYS_close, file);
}
