/* --fail-alloc: which allocation fails, and how the process ends afterwards. */
#ifndef CMT_INJECTION_H
#define CMT_INJECTION_H

#include "common/vocabulary.h"

/* Counts an allocation of memory, and returns whether it is the one to fail. The ledger must be
 * open and the thread inside. It keeps errno. */
bool injection_strikes(const char *call, enum resource resource);

#endif
