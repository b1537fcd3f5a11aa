/* Begins a process's recording: its file, and the header's facts. */
#ifndef CMT_OPENING_H
#define CMT_OPENING_H

#include "ledger/ledger.h"
#include "recording/writer.h"

/* Null if there is no memory for it. Only one thread at a time. */
struct ledger *opening_make_ledger(struct writer *writer);

/* The line that leaves a trail, should the process crash. */
void opening_announce(const struct writer *writer);

#endif
