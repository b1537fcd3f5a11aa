/* Which version of a driver's function a program has asked for. A version that is newer than the
 * tracer cannot be hooked, since its signature is not known, and the report must then say so. */
#ifndef CMT_VERSIONS_H
#define CMT_VERSIONS_H

#include "preload/intercept/hook.h"

/* The hook for a function that cuGetProcAddress has found, or null. */
struct hook *versions_identify(const char *name, int version, uint64_t flags);

/* dlsym has found a function of the driver's that has no hook. */
void versions_check_symbol(const char *symbol);
/* Looks for modules that are linked with a newer version of a hooked function. */
void versions_check_imports(void);

/* The driver's own answer to cuGetProcAddress, or null. */
void *versions_ask_driver(const char *name, int version, uint64_t flags);

#endif
