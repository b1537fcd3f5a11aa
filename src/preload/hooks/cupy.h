/* CuPy's memory pools, seen through a memory hook that every thread has and the program never
 * meets. */
#ifndef CMT_CUPY_H
#define CMT_CUPY_H

/* Called before a dlsym is forwarded. Python looks up an extension's PyInit_ function just before
 * it runs it, which is the moment to get into CuPy. That imports a module, so dlsym is entered
 * again. */
void cupy_notice_lookup(void *handle, const char *name);

#endif
