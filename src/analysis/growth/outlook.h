/* A process's memory over time: the timeline so far, and the forecast. */
#ifndef CMT_OUTLOOK_H
#define CMT_OUTLOOK_H

#include "analysis/growth/series.h"

void timeline_draw(struct books *books);
/* After the accounts have been judged and the timeline drawn. */
void forecast_make(struct books *books, const struct series_set *set);

#endif
