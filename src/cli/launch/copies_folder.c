#include "cli/launch/copies_folder.h"

#include "cli/os/files.h"
#include "recording/binary_copies.h"

#include <sys/stat.h>
#include <unistd.h>

const char *copies_folder_make(struct arena *arena, const struct run_folder *run)
{
    char path[PATH_MAX];
    bool made = run->path && binary_copies_have_room(run->path, 0) &&
                binary_copies_folder(path, run->path, run->run_id) && mkdir(path, 0700) == 0;
    return made ? arena_strdup(arena, path) : NULL;
}

void copies_folder_remove(struct arena *arena, const char *path)
{
    if (!path)
        return;
    struct option_list copies = folder_entries(arena, path);
    EACH (copy, copies)
        unlink(*copy);
    rmdir(path);
}
