/* Reports of what is live while the program goes on, each from a copy of the books. */
#ifndef CMT_DUMP_H
#define CMT_DUMP_H

/* Safe in a signal handler. In a flood of requests, those that find the queue full are dropped. */
void dump_request(void);

/* For --report-every. */
void dump_start_timer(void);

#endif
