/* A message for the user, filled in by the function that failed. */
#ifndef CMT_ERROR_H
#define CMT_ERROR_H

#include <stdbool.h>

struct error {
    char message[1024]; /* one sentence that names the cause; no prefix, no newline */
};

/* Always false, so that a function can end with `return fail(error, ...)`. */
__attribute__((format(printf, 2, 3))) bool fail(struct error *error, const char *format, ...);

#endif
