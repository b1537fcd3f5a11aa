/* Finds the accounts whose steady rise may be no more than a program's set-up. */
#ifndef CMT_SET_UP_H
#define CMT_SET_UP_H

#include "analysis/accounting.h"

/* Sets `may_be_set_up`, before growth is judged. */
void find_set_up(struct accounting *accounting);

#endif
