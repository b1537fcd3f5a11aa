#include "cli/os/installation.h"

#include "cli/os/files.h"
#include "common/text.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool loader_takes(const char *path)
{
    return !strpbrk(path, " :;$");
}

static bool make_private_folder(const char *path)
{
    struct stat status;
    mkdir(path, 0700);
    return lstat(path, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
           !(status.st_mode & 022);
}

static const char *link_to(struct arena *arena, const char *root, struct error *error)
{
    const char *base = getenv("TMPDIR");
    if (!base || *base != '/' || !loader_takes(base) || !is_folder(base))
        base = "/tmp";
    const char *folder = arena_printf(arena, "%s/cumemtrace-links-%u", base, geteuid());
    const char *link = arena_printf(arena, "%s/%016" PRIx64, folder, stable_hash(root));
    if (make_private_folder(folder) && (symlink(root, link) == 0 || errno == EEXIST))
        return link;
    fail(error, "LD_PRELOAD cannot name a path such as %s, and no link to it can be made in %s",
         root, folder);
    return NULL;
}

const char *tree_path(struct arena *arena, const char *part, struct error *error)
{
    char program[PATH_MAX];
    if (!realpath("/proc/self/exe", program)) {
        fail(error, "cannot find where cumemtrace is installed: /proc/self/exe: %s",
             strerror(errno));
        return NULL;
    }
    const char *root = folder_of(arena, folder_of(arena, program));
    if (access(arena_printf(arena, "%s/%s", root, part), R_OK) != 0) {
        fail(error, "the installation is not whole: %s/%s: %s", root, part, strerror(errno));
        return NULL;
    }
    if (!loader_takes(root) && !(root = link_to(arena, root, error)))
        return NULL;
    return arena_printf(arena, "%s/%s", strcmp(root, "/") == 0 ? "" : root, part);
}

const char *tree_library(struct arena *arena, struct error *error)
{
    return tree_path(arena, TREE_LIBRARY, error);
}
