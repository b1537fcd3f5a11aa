/* A plugin loaded with RTLD_DEEPBIND prefers its own dependencies to a preloaded library, so its
 * calls reach the driver unseen. The report has to say so. */
#ifndef CMT_DEEPBIND_H
#define CMT_DEEPBIND_H

/* Just before it is loaded. */
void deepbind_remember(const char *file);

/* Notes those that use CUDA. Called before any of them can go: at dlclose and at exit. */
void deepbind_check(void);

#endif
