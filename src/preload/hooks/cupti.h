/* The net for a static runtime, whose functions cannot be replaced: CUPTI's callbacks. A process
 * has one subscriber and profilers need it, so it is taken only once exit has begun. */
#ifndef CMT_CUPTI_H
#define CMT_CUPTI_H

/* Code at this address has looked a driver's function up, as a runtime does. */
void cupti_driver_sought_by(const void *caller);

/* A runtime calls cuInit before it registers its own teardown for exit. A handler that is
 * registered at the next allocation therefore runs before that teardown. */
void cupti_runtime_started(void);
void cupti_after_alloc(void);

#endif
