/* The parts of a report that describe a process, and are no findings. */
#ifndef CMT_PROCESS_H
#define CMT_PROCESS_H

#include "analysis/accounting.h"

/* Adds the process to the report and to the accounting, with its devices and copies. */
void describe_process(struct accounting *accounting);
void describe_usage(struct accounting *accounting);
/* The first `warmup_marks` marks are left out when the remainder is judged. */
void describe_balances(struct accounting *accounting, uint64_t warmup_marks);
/* The sheet of one sample, in the report's arena. */
struct balance *balance_from(struct accounting *accounting, const struct rec_balance *sample);
/* What the recording says is missing from it. */
void give_notices(struct accounting *accounting);
/* These two do nothing unless the process was joined late. */
void tell_of_joining(struct accounting *accounting);
void set_earlier_memory_apart(const struct recording *recording, struct balance *balance);

#endif
