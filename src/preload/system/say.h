/* The tracer's own lines on stderr. They never raise a signal, cancel a thread or touch stdio. */
#ifndef CMT_SAY_H
#define CMT_SAY_H

#include <stdbool.h>

/* Notes what stderr is, at load. */
void say_prepare(void);

/* False where descriptor 2 may have been closed and reused for the program's own data. */
bool stderr_is_ours(void);

/* "cumemtrace: " and a newline are added, and control characters are replaced. Keeps errno. */
__attribute__((format(printf, 1, 2))) void say(const char *format, ...);

#endif
