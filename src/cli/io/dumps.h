/* Dumps: what was live at a signal, kept beside the recording as NAME.dump-N for `diff`. A folder's
 * reader passes them by, since their processes are there already. */
#ifndef CMT_DUMPS_H
#define CMT_DUMPS_H

#include "common/files/bytes.h"
#include "common/options/options.h"
#include "report/report.h"

#define DUMP_INFIX ".dump-"

struct dump {
    const char *beside; /* the path of the recording, or a name for the run */
    uint32_t number;    /* from 1 */
};

/* Returns its path, or null if it could not be saved. The first and the latest few are kept. */
const char *dump_save(struct arena *arena, const struct dump *dump, struct bytes bytes);
/* Makes the dump's report lead with what changed since the one before, if that was kept. */
void dump_compare(const struct dump *dump, const struct options *options, struct report *report);

#endif
