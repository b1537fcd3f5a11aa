/* Work that needs CUDA, done as exit begins and before any exit handler has run.
 *
 * An exit handler of the tracer's would be too late. The driver loads its compiler at the first
 * launch that needs it, and that library's handlers, being younger, would run first. CUPTI calls
 * the compiler as it starts, and would wait for ever on a lock that has been freed. */
#ifndef CMT_LAST_LOOK_H
#define CMT_LAST_LOOK_H

/* After the exit handlers: notes it if the look was never taken. */
void last_look_conclude(void);

#endif
