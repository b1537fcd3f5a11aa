/* Finds the block of memory around an address. Only pools, copies and bad frees ask, so the tree is
 * built at the first question and a program without them never pays for it. */
#include "ledger/books.h"

#include <search.h>
#include <stdlib.h>

/* Spans that overlap are equal. */
static int compare(const void *a, const void *b)
{
    const struct span *left = a, *right = b;
    return left->end <= right->start ? -1 : left->start >= right->end;
}

static struct span *find(struct ledger *ledger, uint64_t start, uint64_t size)
{
    struct span **node = (struct span **)tfind(&(struct span){.start = start, .end = start + size},
                                               &ledger->spans, compare);
    return node ? *node : NULL;
}

static void erase(struct ledger *ledger, struct span *span)
{
    tdelete(span, &ledger->spans, compare);
    for (struct span *recent = ledger->recent_spans; recent < ledger->recent_spans + RECENT_SPANS;
         recent++)
        if (recent->slot == span->slot)
            *recent = (struct span){0};
    free(span);
}

SELDOM void span_add(struct ledger *ledger, const struct address *address)
{
    const struct rec_block *block = block_at(ledger, address->slot);
    bool is_placed = address->key.space == RESOURCE_MAPPED && block->address &&
                     block->address != address->key.address;
    if (block->address + block->size <= block->address ||
        (address->key.space != RESOURCE_DEVICE && !is_placed))
        return;
    for (struct span *stale; (stale = find(ledger, block->address, block->size));)
        erase(ledger, stale);
    struct span *span = malloc(sizeof *span);
    if (span)
        *span = (struct span){block->address,
                              block->address + block->size,
                              block->context,
                              address->slot,
                              (int16_t)account_at(ledger, block->account)->device,
                              false};
    if (!span || !tsearch(span, &ledger->spans, compare)) {
        free(span);
        books_lose(ledger);
    }
}

SELDOM void span_remove(struct ledger *ledger, uint32_t slot)
{
    struct span *span = find(ledger, block_at(ledger, slot)->address, 1);
    if (span && span->slot == slot)
        erase(ledger, span);
}

/* Where blocks overlap, the older one has gone unseen. */
static bool is_covered_by_newer(struct ledger *ledger, const struct rec_block *block)
{
    const struct span *other = find(ledger, block->address, block->size);
    return other && block_at(ledger, other->slot)->serial > block->serial;
}

static void build(struct ledger *ledger)
{
    const struct addresses *table = &ledger->addresses;
    for (const struct address *entry = table->entries; entry < table->entries + table->capacity;
         entry++)
        if (entry->slot && !is_covered_by_newer(ledger, block_at(ledger, entry->slot)))
            span_add(ledger, entry);
    ledger->has_spans = true;
}

SELDOM static struct span look_up(struct ledger *ledger, uint64_t place)
{
    if (!ledger->has_spans)
        build(ledger);
    const struct span *span = find(ledger, place, 1);
    return span ? *span : (struct span){0};
}

struct span *span_around(struct ledger *ledger, uint64_t place)
{
    struct span *recent = &ledger->recent_spans[(place >> SPAN_PAGE_BITS) % RECENT_SPANS];
    if (place < recent->start || place >= recent->end)
        *recent = look_up(ledger, place);
    return recent;
}

void spans_clear(struct ledger *ledger)
{
    tdestroy(ledger->spans, free);
}
