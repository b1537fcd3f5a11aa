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

/* The path that an installed package's file would have in site-packages. Null for any other. */
const char *installed_path(struct installed *installed, struct arena *arena, const char *path);
void installed_free(struct installed *installed);

#endif
