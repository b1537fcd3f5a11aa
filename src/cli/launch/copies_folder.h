/* Makes and removes the folder into which the processes of a `check` copy their binaries. */
#ifndef CMT_COPIES_FOLDER_H
#define CMT_COPIES_FOLDER_H

#include "cli/launch/run_folder.h"

/* Returns its path, or null if there is no room for it. */
const char *copies_folder_make(struct arena *arena, const struct run_folder *run);
/* The path may be null. */
void copies_folder_remove(struct arena *arena, const char *path);

#endif
