/* Tries whether the loader accepts the library, which it refuses with a mere warning. */
#ifndef CMT_PROBE_H
#define CMT_PROBE_H

#include "common/arena.h"

/* Null if it does, or else a sentence with the loader's words. */
const char *probe_library(struct arena *arena);

#endif
