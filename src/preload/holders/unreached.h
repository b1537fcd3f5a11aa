/* The objects that no name leads to. Some are held by native code or by an expression that is being
 * evaluated. The others hang on cycles, which wait for the collector. They are told apart as the
 * collector does it, by counting references, but nothing is collected. */
#ifndef CMT_HOLDERS_UNREACHED_H
#define CMT_HOLDERS_UNREACHED_H

#include "preload/holders/heap.h"

/* Adds them as roots, and spreads. All other roots must have had their turn. `settle` asks the
 * tensors that have been reached so far. */
void unreached_add(struct heap *heap, void (*settle)(void *), void *argument);

#endif
