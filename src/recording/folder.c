#include "recording/folder.h"

#include "common/files/file.h"
#include "common/text.h"
#include "recording/format.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool make_folders(const char *path)
{
    make_folders_above(path);
    return mkdir(path, 0700) == 0 || errno == EEXIST;
}

static bool make_absolute(char folder[PATH_MAX], const char *path)
{
    *folder = '\0';
    if (*path != '/' && !getcwd(folder, PATH_MAX))
        return false;
    size_t length = strlen(folder);
    errno = ENAMETOOLONG;
    return (size_t)snprintf(folder + length, PATH_MAX - length, "%s%s", length > 1 ? "/" : "",
                            path) < PATH_MAX - length;
}

static bool is_usable(const char *folder)
{
    struct stat status;
    if (stat(folder, &status) != 0)
        return false;
    errno = ENOTDIR;
    return S_ISDIR(status.st_mode) && access(folder, W_OK | X_OK) == 0;
}

static bool wanted_folder(const char *wanted, char folder[PATH_MAX], struct error *error)
{
    return (make_absolute(folder, wanted) && make_folders(folder) && is_usable(folder)) ||
           fail(error, "cannot keep recordings in %s: %s", wanted, strerror(errno));
}

/* Anyone can make this name first in a shared folder, so it has to prove to be ours. */
static bool private_folder(const char *parent, char folder[PATH_MAX], struct error *error)
{
    if (!parent || !*parent || !make_absolute(folder, parent))
        return false;
    size_t length = strlen(folder);
    snprintf(folder + length, PATH_MAX - length, "/cumemtrace-%u", geteuid());
    struct stat status;
    if ((mkdir(folder, 0700) != 0 && errno != EEXIST) || lstat(folder, &status) != 0)
        return fail(error, "cannot make %s for recordings: %s", folder, strerror(errno));
    if (!S_ISDIR(status.st_mode) || status.st_uid != geteuid() || (status.st_mode & S_IWOTH))
        return fail(error, "%s is not a private folder of this user's; choose one with --dir",
                    folder);
    return is_usable(folder) ||
           fail(error, "cannot keep recordings in %s: %s", folder, strerror(errno));
}

bool folder_for_recordings(const char *wanted, char folder[PATH_MAX], struct error *error)
{
    if (wanted)
        return wanted_folder(wanted, folder, error);
    /* Slurm may wipe $TMPDIR as the job ends. */
    if (private_folder(getenv("SLURM_SUBMIT_DIR"), folder, error))
        return true;
    const char *temporary = getenv("TMPDIR");
    fail(error, "cannot find a folder for recordings; choose one with --dir");
    return private_folder(temporary && *temporary ? temporary : "/tmp", folder, error);
}

int folder_create_recording(const char *folder, const char *program, int pid, char path[PATH_MAX])
{
    enum {
        MOST_NAMESAKES = 100000
    };
    /* A leading dot would hide the file from a shell's *.cmt. */
    const char *name = base_name(program);
    name += strspn(name, ".");
    for (int namesake = 1; namesake <= MOST_NAMESAKES; namesake++) {
        char number[16] = "";
        if (namesake > 1)
            snprintf(number, sizeof number, ".%d", namesake);
        errno = ENAMETOOLONG;
        if (snprintf(path, PATH_MAX, "%s/%.64s.%d%s" REC_EXTENSION, folder,
                     *name ? name : "program", pid, number) >= PATH_MAX)
            break;
        int descriptor = open(path, O_RDWR | O_CREAT | O_EXCL | O_NOFOLLOW | O_CLOEXEC, 0600);
        if (descriptor >= 0 || errno != EEXIST)
            return descriptor;
    }
    return -1;
}
