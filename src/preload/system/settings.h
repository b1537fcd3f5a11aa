/* What the process was started with. It is noted at load, since the program may later change its
 * folder, its environment and its descriptors. */
#ifndef CMT_SETTINGS_H
#define CMT_SETTINGS_H

#include "common/options/options.h"

#include <limits.h>

struct settings {
    struct options options;
    uint64_t run_id;
    struct option_list variables;  /* the CUMEMTRACE_* entries, and a null after them */
    struct option_list complaints; /* about those */
    char *folder;                  /* the working folder, if any path may be relative to it */
    bool is_gate;        /* an exit code was given, even a bad one, and no `run` does the judging */
    bool is_partial;     /* memory ran out, and some are missing */
    const char *library; /* this library's path, as the loader has it */
};

/* Cheap enough for every process that inherits the preload. Any later call does nothing. */
void settings_capture(void);

/* Whether there was any CUMEMTRACE_* variable. */
bool settings_were_given(void);

/* The value of OPTION_RUN_KEY, or "". Safe in a signal handler. */
const char *settings_run_key(void);

/* The options are parsed at the first call. */
const struct settings *settings(void);

/* For a tracer that joins a running process. The options are the caller's to change, and the
 * process is no part of any run. */
struct options *settings_for_joining(void);

/* The path as it was meant when the process started. */
void settings_resolve(const char *path, char resolved[PATH_MAX]);

/* The path of a file, given from this library's folder. Links to the library are followed, which
 * leads to the installed tree. */
bool settings_beside_library(const char *name, char path[PATH_MAX]);

#endif
