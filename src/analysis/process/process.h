/* The parts of a report that describe a process, and are no findings. */
#ifndef CMT_PROCESS_H
#define CMT_PROCESS_H

#include "analysis/books.h"

/* Adds the process to the report and to the books, with its devices and copies. */
void describe_process(struct books *books);
void describe_usage(struct books *books);
/* The first `warmup_marks` marks are left out when the remainder is judged. */
void describe_balances(struct books *books, uint64_t warmup_marks);
/* What the recording says is missing from it. */
void give_notices(struct books *books);

#endif
