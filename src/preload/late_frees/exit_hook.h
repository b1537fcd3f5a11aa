/* Work that needs CUDA, done as exit begins and before any exit handler has run.
 *
 * An exit handler of the tracer's is too late for CUPTI. The driver loads its compiler at the first
 * launch that needs it, and that library's handlers, being younger, run first. CUPTI calls the
 * compiler as it starts, and may then wait for ever on a lock that has been freed. */
#ifndef CMT_EXIT_HOOK_H
#define CMT_EXIT_HOOK_H

/* `driver` is any address in the driver's code. */
void exit_hook_install(const void *driver);

#endif
