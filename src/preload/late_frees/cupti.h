/* Sees late frees in a static runtime, whose functions cannot be replaced, by CUPTI's callbacks. A
 * process has one subscriber and profilers need it, so it is taken only once exit has begun. */
#ifndef CMT_CUPTI_H
#define CMT_CUPTI_H

/* Code at this address has looked a driver's function up, as a runtime does. */
void cupti_driver_sought_by(const void *caller);

/* As exit begins. */
void cupti_watch_frees(void);
/* In its place: records that late frees will go unseen. It takes no lock. */
void cupti_forgo(void);

#endif
