/* Finds the Python packages that were installed outside site-packages, as by `pip install
 * --target`. An installer lists each of their files in a NAME.dist-info/RECORD beside them. */
#ifndef CMT_INSTALLED_H
#define CMT_INSTALLED_H

#include "analysis/map.h"
#include "common/util.h"

/* Zeroed is empty. */
struct installed {
    struct map folders; /* from a folder's path to the set of the files that are installed in it */
    LIST(struct map *) lists;
};

/* How much of the path is the folder that the file was installed in. 0 if it was not, or is null.
 */
int installed_folder(struct installed *installed, struct arena *arena, const char *path);
void installed_free(struct installed *installed);

#endif
