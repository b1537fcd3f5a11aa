/* Paths, folders, and files that are replaced whole or not at all. */
#ifndef CMT_FILES_H
#define CMT_FILES_H

#include "common/bytes.h"
#include "common/options.h"

const char *absolute_path(struct arena *arena, const char *path);
/* All before the last '/', or "." if there is none. */
char *folder_of(struct arena *arena, const char *path);
bool is_folder(const char *path);
/* The paths of a folder's entries, sorted. Empty, with errno set, if it cannot be read. */
struct option_list folder_entries(struct arena *arena, const char *folder);

/* Whether file_replace can be expected to work. Makes the folders on the way. */
bool file_can_be_written(const char *path, struct error *error);
bool file_replace(const char *path, struct bytes bytes, bool private, struct error *error);
bool same_file(const char *a, const char *b);

#endif
