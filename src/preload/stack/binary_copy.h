/* Saves a copy of a binary for `check`, which may find the original replaced when it reports. */
#ifndef CMT_BINARY_COPY_H
#define CMT_BINARY_COPY_H

#include "recording/format.h"

#include <stdbool.h>

/* It does nothing unless `check` has made the folder for copies. Callers must hold the lock in
 * native.c. */
void binary_copy_save(const char *path, bool is_program, const struct rec_module *identity);

#endif
