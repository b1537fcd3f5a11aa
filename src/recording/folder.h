/* Where recordings are kept, and what they are called: PROGRAM.PID.cmt, with a number before the
 * extension where that name is taken. */
#ifndef CMT_RECORDING_FOLDER_H
#define CMT_RECORDING_FOLDER_H

#include "common/error.h"

#include <limits.h>

/* Gives the absolute path of the folder for recordings, and makes it if it is missing. With no
 * `wanted`, that is the default folder, which must be this user's own and no symbolic link. */
bool folder_for_recordings(const char *wanted, char folder[PATH_MAX], struct error *error);

/* Makes a new private file there, never following a link. Returns its descriptor, or -1. */
int folder_create_recording(const char *folder, const char *program, int pid, char path[PATH_MAX]);

#endif
