/* Says what each of PyTorch's blocks was for.
 *
 * The tracer looks at the program's objects only a few times, and labels the blocks that are live
 * then. A block of a later step takes the label of one that the same stack allocated with the same
 * size. What is left is told by its stack, and by who freed it. */
#ifndef CMT_TENSORS_H
#define CMT_TENSORS_H

#include "analysis/memory/moment.h"

/* Sets `kind`, `used` and perhaps `label`. Blocks that are no tensors stay MEMORY_BLOCKS. */
void classify_tensors(struct moment *moment);

#endif
