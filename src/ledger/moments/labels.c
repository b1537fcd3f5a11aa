#include "ledger/moments/labels.h"

#include "ledger/internal.h"

#include <stdlib.h>

enum {
    /* A long run whose shapes keep changing gets no more of them recorded. */
    MOST_LABELS_WITH_SHAPES = 65536
};

uint32_t ledger_layer(struct ledger *ledger, uint32_t parent, const char *name, uint32_t forward)
{
    if (!ledger_enter(ledger))
        return 0;
    struct rec_layer layer = {
        .parent = parent, .name = name_text(ledger, name), .forward = forward};
    uint32_t index = name_record(ledger, NAMES_LAYERS, &layer, sizeof layer, TABLE_LAYERS, &layer);
    ledger_leave(ledger);
    return index;
}

uint32_t ledger_label(struct ledger *ledger, const struct live_block *block,
                      const struct label_words *words)
{
    if (!ledger_enter(ledger))
        return 0;
    struct rec_label label = {
        .account = block->account, .kind = words->kind, .layer = words->layer};
    if (words->layer || writer_count(ledger->writer, TABLE_LABELS) < MOST_LABELS_WITH_SHAPES) {
        label.shape = name_text(ledger, words->shape);
        label.dtype = name_text(ledger, words->dtype);
        label.bytes = words->bytes;
    }
    uint32_t index = name_record(ledger, NAMES_LABELS, &label, offsetof(struct rec_label, count),
                                 TABLE_LABELS, &label);
    ledger_leave(ledger);
    return index;
}

static struct rec_label *label_at(const struct ledger *ledger, uint32_t index)
{
    return writer_at(ledger->writer, TABLE_LABELS, index);
}

static void label_block(struct ledger *ledger, const struct live_block *block, uint32_t label)
{
    struct writer *writer = ledger->writer;
    while (block->slot >= writer_count(writer, TABLE_BLOCK_LABELS))
        if (!writer_add(writer, TABLE_BLOCK_LABELS, 1))
            return;
    const struct rec_block_label *old = writer_at(writer, TABLE_BLOCK_LABELS, block->slot);
    if (old->serial != block->serial || label_at(ledger, label)->kind != MEMORY_UNEXPLAINED)
        writer_put(writer, TABLE_BLOCK_LABELS, block->slot,
                   &(struct rec_block_label){.label = label, .serial = block->serial});
}

void ledger_put_labels(struct ledger *ledger, const struct live_block *blocks,
                       const uint32_t *labels, size_t count)
{
    if (!ledger_enter(ledger))
        return;
    uint32_t *counts = calloc(writer_count(ledger->writer, TABLE_LABELS), sizeof *counts);
    for (size_t i = 0; counts && i < count; i++) {
        if (!labels[i])
            continue;
        label_block(ledger, &blocks[i], labels[i]);
        struct rec_label *label = label_at(ledger, labels[i]);
        counts[labels[i]]++;
        record_begin(&label->sequence);
        label->count = MAX(label->count, counts[labels[i]]);
        record_end(&label->sequence);
    }
    free(counts);
    ledger_leave(ledger);
}
