/* Has the cumemtrace program, found beside this library, make the reports. */
#ifndef CMT_REPORTER_H
#define CMT_REPORTER_H

#include "common/status.h"
#include "recording/format.h"

#include <stdbool.h>

/* These two need the ledger's lock. Dumps are reported in the order in which they were taken. */
bool reporter_has_room(void);
/* Takes over the copy, and returns at once. */
void reporter_send_dump(struct rec_header *copy);

/* Waits for the dumps under way. */
void reporter_wait(void);

/* The report at exit, from the frozen ledger. Returns 0, STATUS_FINDINGS or STATUS_CANNOT_JUDGE. */
int reporter_conclude(void);

#endif
