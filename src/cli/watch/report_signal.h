/* The signal that asks for a report may be meant for the program: schedulers send SIGUSR1 before
 * they preempt a job. It is passed on to a program that wants it, and would kill any other. */
#ifndef CMT_REPORT_SIGNAL_H
#define CMT_REPORT_SIGNAL_H

#include <sys/types.h>

struct report_signal {
    int number;      /* or 0 */
    pid_t bystander; /* a child that only shows whether a signal went to the whole job; or 0 */
};

/* The signal must be blocked. */
void report_signal_start(struct report_signal *report_signal, int number);
/* To be called when the signal has come. */
void report_signal_pass_on(struct report_signal *report_signal, pid_t command);
void report_signal_stop(struct report_signal *report_signal);

#endif
