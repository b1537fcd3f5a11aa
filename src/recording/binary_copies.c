#include "recording/binary_copies.h"

#include "common/text.h"
#include "common/util.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/statvfs.h>

enum {
    SPARE_BYTES = 32 << 20,
    SPARE_FILES = 1000,
    LEAST_SHARE = 10, /* A copy takes no more than a tenth of the free space. */
};

bool binary_copies_folder(char path[PATH_MAX], const char *recordings, uint64_t run_id)
{
    return snprintf(path, PATH_MAX, "%s/" BINARY_COPIES_PREFIX "%" PRIx64, recordings, run_id) <
           PATH_MAX;
}

bool binary_copy_path(char path[PATH_MAX], const char *recordings, uint64_t run_id,
                      const char *binary, const struct rec_module *identity)
{
    uint64_t key = stable_hash(binary);
    if (!identity->build_id_size)
        key += identity->file_size * 1000003 + identity->file_time;
    for (size_t i = 0; i < MIN(identity->build_id_size, sizeof identity->build_id); i++)
        key = key * 1000003 + identity->build_id[i];
    if (!binary_copies_folder(path, recordings, run_id))
        return false;
    size_t used = strlen(path);
    return (size_t)snprintf(path + used, PATH_MAX - used, "/%016" PRIx64, key) < PATH_MAX - used;
}

bool binary_copies_have_room(const char *folder, uint64_t bytes)
{
    struct statvfs disk;
    return statvfs(folder, &disk) == 0 && (!disk.f_files || disk.f_favail > SPARE_FILES) &&
           (uint64_t)disk.f_bavail * disk.f_frsize > SPARE_BYTES + LEAST_SHARE * bytes;
}
