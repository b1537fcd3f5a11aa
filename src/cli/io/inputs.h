/* What a report is made from: recordings, found in several ways, and JSON reports. */
#ifndef CMT_INPUTS_H
#define CMT_INPUTS_H

#include "analysis/analysis.h"
#include "common/files/bytes.h"
#include "common/options/options.h"
#include "report/report.h"

#include <sys/types.h>

struct input {
    const char *path;
    struct bytes bytes; /* its contents, if they are not to be read from the path */
    bool is_report;
    bool was_found;   /* not named by the user: if it is unreadable, the others still count */
    const char *root; /* where its process's binaries are, or null */
    dev_t device;
    ino_t inode;
};

struct inputs {
    struct arena *arena;
    LIST(struct input) list;
    LIST(const char *) gaps; /* sentences on what should be here and is not */
    LIST(const char *) empty_folders;
    bool compares_marks;         /* --from and --to give a comparison, and not only a selection */
    analysis_observer *observer; /* or null */
    void *observer_argument;
};

/* A recording, a dump, a JSON report or a folder; "-" is stdin. */
bool inputs_add_path(struct inputs *inputs, const char *path, struct error *error);
/* A recording that was found; not twice. */
void inputs_add_found(struct inputs *inputs, const char *path, const char *root);
/* The recordings of a process and its children, or with 0 of all that run. */
void inputs_add_running(struct inputs *inputs, int pid);
/* What a command line asks for: its operands, or --pid. */
bool inputs_add_requested(struct inputs *inputs, const struct option_list *operands,
                          const struct options *options, struct error *error);
bool inputs_are_reports(const struct inputs *inputs);

/* Fills a zeroed report, which is yet to be judged. */
bool inputs_analyse(const struct inputs *inputs, const struct options *options,
                    struct report *report, struct error *error);

/* Has the Python processes that still run look for their blocks' holders, and waits a moment. */
void inputs_ask_for_holders(const struct inputs *inputs);

#endif
