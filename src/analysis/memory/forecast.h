/* How many more iterations fit on each device. */
#ifndef CMT_FORECAST_H
#define CMT_FORECAST_H

#include "analysis/accounting.h"

/* Called after the accounts have been judged and the timeline has been drawn. */
void forecast_make(struct accounting *accounting);

#endif
