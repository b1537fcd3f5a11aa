/* Spells function names and paths as a report shows them. */
#ifndef CMT_NAMES_H
#define CMT_NAMES_H

#include "common/arena.h"

/* The name has no parameters, no return type, and no suffix of a clone, such as ".cold". */
char *demangled(struct arena *arena, const char *symbol);
/* std::vector<int>::at becomes std::vector::at, or with "<...>" as `instead` std::vector<...>::at.
 */
char *without_templates(struct arena *arena, const char *name, const char *instead);
/* cuMemAllocAsync_v2_ptsz becomes cuMemAllocAsync. */
char *without_version(struct arena *arena, const char *call);
/* Both libgomp-a34b3233.so.1 and libgomp.so become libgomp. A program's name stays as it is. */
char *module_stem(struct arena *arena, const char *file_name);
/* Joins a folder, which may be null, and a file. "." and ".." are resolved by spelling alone. */
char *joined_path(struct arena *arena, const char *folder, const char *file);

#endif
