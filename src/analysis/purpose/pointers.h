/* What the user's native source does with the address of a new block. */
#ifndef CMT_POINTERS_H
#define CMT_POINTERS_H

#include "analysis/accounting.h"

/* Whether it goes into a local variable that is given only to CUDA. */
bool loses_pointer(struct accounting *accounting, const struct trace *trace);

/* Whether it goes into a pointer that has just been found to be null. */
bool is_made_on_first_use(struct accounting *accounting, const struct trace *trace);

/* The first of the user's frames, from this one outwards, that does not hand it to its caller. */
const struct frame *frame_that_keeps(struct accounting *accounting, const struct trace *trace,
                                     const struct frame *from);

/* The name may be null. */
bool is_constructor(const char *function);

#endif
