/* The tracer's stack code alone, in a library that checks it against an independent walk. At exit
 * the library prints its counts as JSON. */
#ifndef PROBE_H
#define PROBE_H

#pragma GCC visibility push(default)

/* Takes the stack and counts it as wrong if libgcc's unwinder finds another. */
void probe_check(void);
/* Takes the stack with no check, and returns its index. */
unsigned probe_take(void);
unsigned probe_depth(unsigned stack);
/* The path of the innermost frame's module. */
const char *probe_module(unsigned stack);
/* dlclose, as the tracer wraps it. `between` may be null; it runs once the module has gone. */
void probe_close(void *module, void (*between)(void));

#pragma GCC visibility pop

#endif
