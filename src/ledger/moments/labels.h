/* Keeps what a look at a program's PyTorch objects has found: its modules, and what each live
 * block is for. An index of 0 means that there was no room. */
#ifndef CMT_LEDGER_LABELS_H
#define CMT_LEDGER_LABELS_H

#include "ledger/holders.h"

uint32_t ledger_layer(struct ledger *ledger, uint32_t parent, const char *name, uint32_t forward);

struct label_words {
    enum memory_kind kind;
    uint32_t layer;
    const char *shape, *dtype; /* may be null */
    uint64_t bytes;
};

uint32_t ledger_label(struct ledger *ledger, const struct live_block *block,
                      const struct label_words *words);
/* The labels are indexed like the blocks, and may be 0. MEMORY_UNEXPLAINED replaces no other. */
void ledger_put_labels(struct ledger *ledger, const struct live_block *blocks,
                       const uint32_t *labels, size_t count);

#endif
