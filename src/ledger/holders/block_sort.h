/* Sorts a listing of live blocks. Python's threads wait meanwhile, and qsort would take a sixth of
 * a walk's time. */
#ifndef CMT_LEDGER_BLOCK_SORT_H
#define CMT_LEDGER_BLOCK_SORT_H

#include "ledger/holders.h"

typedef uint64_t live_block_key(const struct live_block *block);

/* False, with the order unchanged, if there was no memory. */
bool live_blocks_sort(struct live_block *blocks, size_t count, live_block_key *order);

#endif
