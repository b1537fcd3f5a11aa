/* Finds what loaded modules export by reading their tables. Unlike dlsym it sees modules loaded
 * with RTLD_LOCAL, leaves dlerror alone and never waits for another thread's dlopen to finish. */
#ifndef CMT_EXPORTS_H
#define CMT_EXPORTS_H

#include <link.h>

/* The first definition in load order that is not the tracer's own, or null. Symbol versions are
 * not told apart, and indirect functions are passed over. */
void *exports_find(const char *name);
/* The same among the modules loaded after the tracer: what a hook forwards to. */
void *exports_find_next(const char *name);
/* The same in one module. */
void *exports_find_in(const struct dl_phdr_info *module, const char *name);
/* The tracer was loaded with dlopen, so from now on every other module counts as a later one. */
void exports_came_late(void);

#endif
