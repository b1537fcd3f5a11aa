/* Decides which of one recording's accounts grow. */
#ifndef CMT_JUDGE_H
#define CMT_JUDGE_H

#include "analysis/growth/loops.h"
#include "analysis/history/series.h"

/* Sets the growth of the leaders that have one. Gives the loop that best stands for the program's
 * iterations, or null. */
const struct loop *judge_accounts(struct accounting *accounting, const struct series_set *marks);

#endif
