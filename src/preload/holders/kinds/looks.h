/* Decides when PyTorch's tensors are worth a look, which is a short walk that only labels them.
 * One step of a training loop is much like another, so a few looks serve for a whole run. */
#ifndef CMT_KINDS_LOOKS_H
#define CMT_KINDS_LOOKS_H

#include "ledger/ledger.h"

#include <stdatomic.h>

extern __attribute__((visibility("hidden"))) _Atomic uint64_t looks_due_bytes[REC_MAX_DEVICES];
void looks_notice_high(uint8_t device, uint64_t bytes);

/* PyTorch frees a block, before which it had so many bytes in use. Use that has just been much
 * higher than ever is due for a look. While it only rises, as when a model is loaded, none is. */
static inline void looks_after_free(uint8_t device, uint64_t bytes)
{
    if (bytes > atomic_load_explicit(&looks_due_bytes[device], memory_order_relaxed))
        looks_notice_high(device, bytes);
}

/* On the thread that calls backward(), before any of the graph is released. It may take the GIL, so
 * no lock may be held. */
void looks_before_backward(void);

/* Looks, unless that would take too much of the run. The caller holds the GIL. */
void looks_take(bool is_inside_call);

#endif
