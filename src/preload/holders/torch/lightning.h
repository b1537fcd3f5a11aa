/* Lightning's variables do not give the ranks of a job on several nodes, but its modules do. */
#ifndef CMT_HOLDERS_LIGHTNING_H
#define CMT_HOLDERS_LIGHTNING_H

/* The caller holds the GIL, and has put any pending error aside. */
void lightning_read_rank(void);

#endif
