/* Looks out for processes of a run that use CUDA where the tracer does not reach. Beside others
 * that are traced, they would pass unnoticed. */
#ifndef CMT_UNTRACED_H
#define CMT_UNTRACED_H

#include "cli/watch/family.h"
#include "cli/watch/roster.h"
#include "report/report.h"

struct untraced {
    struct roster *roster;
    struct family family;
    int pid; /* of the first that was seen without the tracer, or 0 */
    char name[32];
    uint64_t ranks, local_ranks; /* of an MPI job that spans hosts, or 0 */
};

/* Looks at our descendants as they are now, and says at once what it finds. Traced ones that cannot
 * check in are added to the roster. */
void untraced_look(struct untraced *untraced);
void untraced_notice(const struct untraced *untraced, struct report *report);

#endif
