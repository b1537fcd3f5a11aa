/* The signal that asks for a report. The tracer's handler stands in for the default action alone:
 * the program sees the default, its own handler wins, and a reset brings the tracer's back. */
#ifndef CMT_SIGNALS_H
#define CMT_SIGNALS_H

/* 0 for none. */
void signals_claim(int number);
/* In a forked child, which has not used CUDA yet. */
void signals_give_back(void);

#endif
