/* Gives the text of source lines. Each file is read once. */
#ifndef CMT_SOURCES_H
#define CMT_SOURCES_H

#include "analysis/map.h"
#include "analysis/symbols/files.h"

/* Returns the line with its indentation, or null. A file that was changed after `built`
 * (nanoseconds since 1970) gives none, as its lines may have moved. The text lives in `files`. */
const char *source_text(struct map *files, const struct roots *roots, const char *path,
                        uint32_t line, uint64_t built);
/* The same for the whole file. */
const char *source_whole(struct map *files, const struct roots *roots, const char *path,
                         uint64_t built);

#endif
