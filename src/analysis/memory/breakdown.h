/* Splits what a device held at a moment into parts that add up to it. */
#ifndef CMT_BREAKDOWN_H
#define CMT_BREAKDOWN_H

#include "analysis/memory/moment.h"

/* In the report's arena. It also gives the moment's tensors their kinds. */
const struct breakdown *break_down(struct moment *moment, bool with_map);

/* Gives each of the process's devices the breakdown of its own peak. */
void describe_peaks(struct accounting *accounting);

#endif
