/* Reads the torch.nn.Module and optimizer objects that a walk has reached. It records the tree of
 * modules, and finds which tensors are their parameters, buffers, gradients and state. */
#ifndef CMT_KINDS_MODELS_H
#define CMT_KINDS_MODELS_H

#include "preload/holders/torch.h"

struct purpose {
    enum memory_kind kind; /* MEMORY_BLOCKS if the tensor is none of those */
    uint32_t layer;
};

/* The table is from each such tensor to its purpose. The heap keeps the tensors alive. */
void models_read(struct heap *heap, struct torch *torch, struct ledger *ledger,
                 struct table *purposes);
struct purpose purpose_of(const struct table *purposes, const object *tensor);

#endif
