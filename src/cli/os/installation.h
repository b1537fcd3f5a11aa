/* The installed tree, found from where this program lies. */
#ifndef CMT_INSTALLATION_H
#define CMT_INSTALLATION_H

#include "common/arena.h"
#include "common/error.h"

#define TREE_LIBRARY "lib/libcumemtrace.so"
#define TREE_SELF_TEST "lib/cumemtrace/self-test"
#define TREE_SIMULATOR "lib/cumemtrace/sim"

/* The absolute path of a part, or null if it is missing. The loader splits its variables at spaces
 * and colons, so where the tree's path has any, this one leads through a link. */
const char *tree_path(struct arena *arena, const char *part, struct error *error);
const char *tree_library(struct arena *arena, struct error *error);

#endif
