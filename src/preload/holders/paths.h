/* Writes down the way to each block as Python would, with siblings folded into one path. */
#ifndef CMT_HOLDERS_PATHS_H
#define CMT_HOLDERS_PATHS_H

#include "preload/holders/heap.h"

typedef LIST(struct path_shape) path_shapes;

/* Sets the path of each block that has a claim. The shapes are sorted by path, and from malloc. */
path_shapes paths_write(struct heap *heap, struct ledger *ledger);

/* The path that stands for no Python object. */
uint32_t paths_native(struct ledger *ledger);

#endif
