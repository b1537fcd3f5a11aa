/* The two levels of a pool: its segments, and its blocks inside them. */
#ifndef CMT_POOLS_H
#define CMT_POOLS_H

#include "analysis/accounting.h"

/* Lists the process's pools, and sets each segment account's `handed_out`. */
void describe_pools(struct accounting *accounting);

/* For amounts of some past moment, indexed like the accounts. Where the blocks lay then is not on
 * record, so each of a pool's segments gives up its part in proportion to its size. */
void take_blocks_from_segments(struct accounting *accounting, struct rec_amount *amounts);

#endif
