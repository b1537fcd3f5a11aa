/* What the source shows of piles that a program needs. */
#ifndef CMT_USES_H
#define CMT_USES_H

#include "analysis/accounting.h"

/* Whether the path, which has a container, ends in that, and a loop in a function of the trace
 * takes each of its entries. */
bool is_gone_through(struct accounting *accounting, const struct trace *trace,
                     const struct rec_path *path);
/* The same, or the list is a function's or an expression's result, which may go by any name. */
bool may_be_gone_through(struct accounting *accounting, const struct trace *trace,
                         const struct rec_path *path);
/* Whether the tensor goes into a list as it is. A holder's path looks the same for a list of
 * callbacks, which are gone through too, and keep their owners' tensors for nothing. */
bool is_itself_listed(struct accounting *accounting, const struct trace *trace);
/* Whether a model made it one token longer in each call, on a line that names keys or values. */
bool is_kv_cache(struct accounting *accounting, const struct account *account);

#endif
