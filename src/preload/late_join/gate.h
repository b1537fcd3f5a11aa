/* In a process that was joined late, every way into the tracer leads through this gate. It counts
 * the calls that are inside, so that the ledger can be closed once the last has left. */
#ifndef CMT_GATE_H
#define CMT_GATE_H

#include <stdbool.h>

void gate_open(void);
void gate_close(void);
bool gate_is_open(void);
bool gate_is_empty(void);

/* False, with nothing to leave, if the gate is closed. These take no lock and keep errno. */
bool gate_enter(void);
void gate_leave(void);

#endif
