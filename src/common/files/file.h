/* Small file chores that use no stdio and no heap, so they serve inside the traced process too. */
#ifndef CMT_FILE_H
#define CMT_FILE_H

#include <stdbool.h>
#include <stddef.h>

/* Reads up to size - 1 bytes and ends them with a NUL. Returns how many; 0 on failure. */
size_t read_small_file(const char *path, char *text, size_t size);

/* Writes it all, through interruptions and short writes. */
bool write_all(int descriptor, const void *bytes, size_t size);

/* Makes the missing folders that lead to the path. A failure shows when the path is used. */
void make_folders_above(const char *path);

#endif
