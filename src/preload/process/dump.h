/* Reports of what is live while the program goes on, each from a copy of the recording. */
#ifndef CMT_DUMP_H
#define CMT_DUMP_H

#include <stdbool.h>

/* Safe in a signal handler. In a flood of requests, those that find the queue full are dropped. */
void dump_request(void);
/* The same, but the copy is made at once. */
void dump_now(void);
/* The function is asked first at each request. If it says true, it calls dump_now in a moment. */
void dump_hand_over_to(bool (*function)(void));

#endif
