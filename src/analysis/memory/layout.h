/* How a pool's blocks lay in its segments at a moment, and which of them pinned the free parts. */
#ifndef CMT_LAYOUT_H
#define CMT_LAYOUT_H

#include "analysis/memory/moment.h"

/* Adds each pool that had segments. Without `with_map`, the segments themselves are not listed. */
void lay_out_pools(const struct moment *moment, bool with_map, struct breakdown *breakdown);

#endif
