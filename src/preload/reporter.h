/* Has the cumemtrace program, found beside this library, make the reports. */
#ifndef CMT_REPORTER_H
#define CMT_REPORTER_H

#include "common/status.h"
#include "recording/format.h"

#include <stdbool.h>

/* Finds the program and builds its environment, so that the rest can be safe in a signal handler.
 */
void reporter_prepare(void);
/* In a forked child: the reports under way are the parent's. */
void reporter_forget(void);

/* These two need the ledger's lock. Dumps are reported in the order in which they were taken. */
bool reporter_has_room(void);
/* Takes over the copy, and returns at once. */
void reporter_send_dump(struct rec_header *copy);

/* Waits for the dumps under way. */
void reporter_wait(void);

/* The report at exit, from frozen books. Returns 0, STATUS_FINDINGS or STATUS_CANNOT_JUDGE. */
int reporter_conclude(void);

#endif
