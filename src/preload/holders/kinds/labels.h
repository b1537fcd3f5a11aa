/* Labels the blocks that a walk has found PyTorch's tensors in, with what they are for. */
#ifndef CMT_KINDS_LABELS_H
#define CMT_KINDS_LABELS_H

#include "preload/holders/torch.h"

/* After the search, and while the blocks are still in the order of their addresses. */
void labels_write(struct heap *heap, struct torch *torch, struct ledger *ledger);

#endif
