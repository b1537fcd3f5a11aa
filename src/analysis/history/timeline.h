/* A process's memory over time, for charts. */
#ifndef CMT_TIMELINE_H
#define CMT_TIMELINE_H

#include "analysis/accounting.h"

/* Called after the accounts have been judged. */
void timeline_draw(struct accounting *accounting);

#endif
