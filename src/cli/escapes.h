/* Looks out for processes of a run that use CUDA where the tracer does not reach. Beside others
 * that are traced, they would pass unnoticed. */
#ifndef CMT_ESCAPES_H
#define CMT_ESCAPES_H

#include "common/options.h"
#include "report/report.h"

struct escapes {
    int pid; /* of the first that was seen, or 0 */
    char name[32];
};

/* Looks at our descendants as they are now, and says at once what it finds. One that is short-lived
 * can be missed. */
void escapes_look(struct escapes *escapes);
/* `words` are the command's. */
void escapes_notice(const struct escapes *escapes, char **words, struct report *report);

#endif
