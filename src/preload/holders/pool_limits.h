/* The limits that a program has set for its frameworks' pools, which a forecast must count. No hook
 * sees them being set, so they are asked for when a walk has the GIL anyway. */
#ifndef CMT_HOLDERS_POOL_LIMITS_H
#define CMT_HOLDERS_POOL_LIMITS_H

#include "ledger/ledger.h"

void pool_limits_record(struct ledger *ledger, bool has_torch, bool has_cupy);

#endif
