/* What the source shows of piles that a program needs. */
#ifndef CMT_USES_H
#define CMT_USES_H

#include "analysis/accounting.h"

/* Whether a loop in the user's source takes each entry of the list with this name. */
bool is_gone_through(struct accounting *accounting, const struct trace *trace, const char *list);
/* Whether a model made it one token longer in each call, on a line that names keys or values. */
bool is_kv_cache(struct accounting *accounting, const struct account *account);

#endif
