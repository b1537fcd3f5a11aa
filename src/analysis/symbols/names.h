/* Function names and paths as a report shows them. */
#ifndef CMT_NAMES_H
#define CMT_NAMES_H

#include "common/arena.h"

/* Without parameters, return type or what the compiler added, such as ".cold". */
char *demangled(struct arena *arena, const char *symbol);
/* std::vector<int>::at becomes std::vector::at, or with "<...>" as `instead` std::vector<...>::at.
 */
char *without_templates(struct arena *arena, const char *name, const char *instead);
/* cuMemAllocAsync_v2_ptsz becomes cuMemAllocAsync. */
char *without_version(struct arena *arena, const char *call);
/* The file in that folder, which may be null, with "." and ".." resolved by spelling alone. */
char *joined_path(struct arena *arena, const char *folder, const char *file);

#endif
