/* The process's rank in a parallel job, from the variables that launchers set. */
#ifndef CMT_RANK_H
#define CMT_RANK_H

#include <stdbool.h>
#include <stdint.h>

/* Returns -1 if it has none. */
int rank_of_process(void);

/* Says whether the recording's rank stands in for one that the variables do not give. */
bool rank_is_made_up(void);
/* Replaces such a rank by the one that the program's framework has. */
void rank_correct(uint64_t rank);

#endif
