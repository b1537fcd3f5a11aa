/* Reads what the walks in a Python process found: the names that hold its blocks. */
#ifndef CMT_ANALYSIS_HOLDERS_H
#define CMT_ANALYSIS_HOLDERS_H

#include "analysis/accounting.h"

/* Sets `bounded_by` and `wasted_by` of the accounts, as evidence for the verdict on growth. */
void holders_weigh(struct accounting *accounting);

/* Gives the process's findings and listed blocks their holders, once they have all been made. */
void holders_explain(struct accounting *accounting);

/* The holder on a recorded path, without its amount. `made` is as for keep_line_find. */
struct held_by holders_describe(struct accounting *accounting, uint32_t path,
                                const struct trace *made);

#endif
