/* Every dlopen and dlsym clears the thread's pending dlerror. Between these two they act on an
 * error state of their own. Before glibc 2.34 the state is out of reach, and is lost. */
#ifndef CMT_LOADER_ERROR_H
#define CMT_LOADER_ERROR_H

void *loader_set_error_aside(void);
void loader_restore_error(void *error);

#endif
