/* A command may rebuild or delete its binaries before `check` reports on them. So `check` makes a
 * folder beside the recordings, and each process copies its own binaries there. These functions
 * name the folder and the copies. They use no heap, so they serve inside the traced process too. */
#ifndef CMT_BINARY_COPIES_H
#define CMT_BINARY_COPIES_H

#include "recording/format.h"

#include <limits.h>
#include <stdbool.h>

#define BINARY_COPIES_PREFIX "binaries."

/* These return false if the path would be too long. */
bool binary_copies_folder(char path[PATH_MAX], const char *recordings, uint64_t run_id);
bool binary_copy_path(char path[PATH_MAX], const char *recordings, uint64_t run_id,
                      const char *binary, const struct rec_module *identity);

/* Says whether that many bytes can be added to the folder and leave the recordings ample room. */
bool binary_copies_have_room(const char *folder, uint64_t bytes);

#endif
