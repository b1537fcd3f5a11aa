/* The folder that a run's processes record in, and which of the files there are theirs. */
#ifndef CMT_RUN_FOLDER_H
#define CMT_RUN_FOLDER_H

#include "cli/io/inputs.h"

struct run_folder {
    const char *path; /* absolute; null if there is none that can be written */
    uint64_t run_id;
    int lock;                   /* a descriptor of a folder of our own, or -1 */
    bool is_own;                /* made for this run, so that all in it is this run's */
    struct option_list earlier; /* what a shared folder held before */
};

/* The folder that --dir names, or else a new one in the default folder. The job matters more than
 * the trace, so a folder that cannot be used only earns a warning. */
struct run_folder run_folder_open(struct arena *arena, const char *dir);
void run_folder_collect(const struct run_folder *folder, struct inputs *inputs);
/* Whether a process of the run that used CUDA may still be running. */
bool run_folder_is_busy(const struct run_folder *folder);
/* Removes a folder of our own in which nothing was recorded. */
void run_folder_close(const struct run_folder *folder);

#endif
