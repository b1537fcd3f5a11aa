/* Finds the accounts whose steady rise may be no more than a program's set-up. */
#ifndef CMT_SET_UP_H
#define CMT_SET_UP_H

#include "analysis/accounting.h"

/* Sets the accounts' `may_be_set_up` and the four fields after it. */
void find_set_up(struct accounting *accounting);

#endif
