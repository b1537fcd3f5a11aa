/* Looks out for processes of a run that use CUDA where the tracer does not reach. Beside others
 * that are traced, they would pass unnoticed. */
#ifndef CMT_ESCAPES_H
#define CMT_ESCAPES_H

#include "cli/inputs.h"
#include "common/options.h"
#include "report/report.h"

struct escapes {
    struct arena *arena;
    const char *folder; /* the run's, or null */
    int pid;            /* of the first that was seen without the tracer, or 0 */
    char name[32];
    struct option_list strays;   /* recordings that were made outside the folder */
    uint64_t ranks, local_ranks; /* of an MPI job that spans hosts, or 0 */
};

/* Looks at our descendants as they are now, and says at once what it finds. One that is short-lived
 * can be missed. */
void escapes_look(struct escapes *escapes);
void escapes_collect(const struct escapes *escapes, struct inputs *inputs);
void escapes_notice(const struct escapes *escapes, struct report *report);

#endif
