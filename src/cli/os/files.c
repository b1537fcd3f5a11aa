#include "cli/os/files.h"

#include "common/files/file.h"
#include "common/util.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

const char *absolute_path(struct arena *arena, const char *path)
{
    char buffer[PATH_MAX];
    if (*path == '/')
        return path;
    if (realpath(path, buffer))
        return arena_strdup(arena, buffer);
    return getcwd(buffer, sizeof buffer) ? arena_printf(arena, "%s/%s", buffer, path) : path;
}

char *folder_of(struct arena *arena, const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? arena_printf(arena, "%.*s", (int)MAX(slash - path, 1), path)
                 : arena_printf(arena, ".");
}

bool is_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

struct option_list folder_entries(struct arena *arena, const char *folder)
{
    struct option_list paths = {0};
    struct dirent **entries;
    int count = scandir(folder, &entries, NULL, versionsort);
    if (count < 0)
        return paths;
    const char *slash = *folder && folder[strlen(folder) - 1] == '/' ? "" : "/";
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        if (strcmp(name, ".") != 0 && strcmp(name, "..") != 0)
            *ARENA_PUSH(arena, paths) = arena_printf(arena, "%s%s%s", folder, slash, name);
        free(entries[i]);
    }
    free((void *)entries);
    errno = 0;
    return paths;
}

bool file_can_be_written(const char *path, struct error *error)
{
    if (is_folder(path))
        return fail(error, "cannot write %s: it is a folder", path);
    make_folders_above(path);
    struct arena arena = {0};
    bool can = access(path, W_OK) == 0 ||
               (errno == ENOENT && access(folder_of(&arena, path), W_OK | X_OK) == 0) ||
               fail(error, "cannot write %s: %s", path, strerror(errno));
    arena_free(&arena);
    return can;
}

static bool write_and_close(int descriptor, struct file_contents contents)
{
    bool written = contents.write(descriptor, contents.source);
    int cause = errno;
    if (close(descriptor) != 0 && written)
        return false;
    errno = cause;
    return written;
}

static bool write_in_place(const char *path, struct file_contents contents, mode_t mode)
{
    int descriptor = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, mode);
    return descriptor >= 0 && write_and_close(descriptor, contents);
}

static bool write_and_rename(const char *path, struct file_contents contents, mode_t mode)
{
    char temporary[PATH_MAX + sizeof ".XXXXXX"];
    snprintf(temporary, sizeof temporary, "%s.XXXXXX", path);
    int descriptor = mkostemp(temporary, O_CLOEXEC);
    if (descriptor < 0)
        return false;
    fchmod(descriptor, mode);
    if (write_and_close(descriptor, contents) && rename(temporary, path) == 0)
        return true;
    int cause = errno;
    unlink(temporary);
    errno = cause;
    return false;
}

bool file_replace_with(const char *path, struct file_contents contents, bool private,
                       struct error *error)
{
    make_folders_above(path);
    mode_t mask = umask(0);
    umask(mask);
    struct stat old;
    bool exists = !private && lstat(path, &old) == 0;
    mode_t mode = private ? 0600 : exists ? old.st_mode & 0777 : 0666 & ~mask;
    /* A link, a pipe or a device must stay what it is. A file that is mounted into a container, or
     * lies in a closed folder, can be written though not replaced. */
    bool in_place = exists && !S_ISREG(old.st_mode);
    if (!in_place && write_and_rename(path, contents, mode))
        return true;
    in_place |= exists && (errno == EBUSY || errno == EACCES || errno == EROFS);
    return (in_place && write_in_place(path, contents, 0666)) ||
           fail(error, "cannot write %s: %s", path, strerror(errno));
}

static bool write_bytes(int descriptor, const void *source)
{
    const struct bytes *bytes = source;
    return write_all(descriptor, bytes->data, bytes->size);
}

bool file_replace(const char *path, struct bytes bytes, bool private, struct error *error)
{
    return file_replace_with(path, (struct file_contents){write_bytes, &bytes}, private, error);
}

bool same_file(const char *a, const char *b)
{
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}
