/* Paths, folders, and files that are replaced whole or not at all. */
#ifndef CMT_FILES_H
#define CMT_FILES_H

#include "common/files/bytes.h"
#include "common/options/options.h"

const char *absolute_path(struct arena *arena, const char *path);
/* All before the last '/', or "." if there is none. */
char *folder_of(struct arena *arena, const char *path);
bool is_folder(const char *path);
/* The paths of a folder's entries, sorted. Empty, with errno set, if it cannot be read. */
struct option_list folder_entries(struct arena *arena, const char *folder);

/* Whether file_replace can be expected to work. Makes the folders on the way. */
bool file_can_be_written(const char *path, struct error *error);
bool file_replace(const char *path, struct bytes bytes, bool private, struct error *error);
/* The same for contents that are made as they are written, perhaps twice. `write` returns false,
 * with errno set, if it failed. */
struct file_contents {
    bool (*write)(int descriptor, const void *source);
    const void *source;
};
bool file_replace_with(const char *path, struct file_contents contents, bool private,
                       struct error *error);
bool same_file(const char *a, const char *b);

#endif
