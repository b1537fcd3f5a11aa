/* Turns addresses of code into frames that mean the same outside the process. Callers take turns.
 */
#ifndef CMT_MODULE_H
#define CMT_MODULE_H

#include "ledger/ledger.h"

/* Whether the address is in the tracer. Needs no turn. */
bool module_is_own(uintptr_t address);
/* The REC_FRAME of a return address. Its module is entered in the ledger if it is new. */
uint64_t module_frame(struct ledger *ledger, uintptr_t address);
/* When a module may have gone, or the ledger is another. */
void module_forget_all(void);

/* The absolute path of the tracer's library, valid until the next call here; or null. */
const char *module_own_path(void);

#endif
