/* Finds the block of memory around an address. Few programs ask, so each tree is
 * built at the first question and the other programs never pay for it. */
#include "ledger/internal.h"

#include <search.h>
#include <stdlib.h>

/* Ranges that overlap are equal. */
static int compare(const void *a, const void *b)
{
    const struct range *left = a, *right = b;
    return left->end <= right->start ? -1 : left->start >= right->end;
}

static struct range *find(void *const *tree, uint64_t start, uint64_t size)
{
    struct range **node =
        (struct range **)tfind(&(struct range){.start = start, .end = start + size}, tree, compare);
    return node ? *node : NULL;
}

static bool is_inside(const struct range *range, uint64_t address)
{
    return address - range->start < range->end - range->start;
}

static void **tree_of(struct ledger *ledger, const struct address *address)
{
    struct pool *pool = pool_of(ledger, address);
    return pool ? &pool->ranges : &ledger->ranges;
}

static struct range *recent_at(struct ledger *ledger, size_t way, uint64_t page)
{
    return &ledger->recent_ranges[way][page % RECENT_RANGES];
}

static void forget_recent(struct ledger *ledger, const struct range *range)
{
    uint64_t first = range->start >> RANGE_PAGE_BITS, last = (range->end - 1) >> RANGE_PAGE_BITS;
    for (uint64_t page = first; page <= last && page - first < RECENT_RANGES; page++)
        for (size_t way = 0; way < COUNT_OF(ledger->recent_ranges); way++)
            if (recent_at(ledger, way, page)->slot == range->slot)
                *recent_at(ledger, way, page) = (struct range){0};
}

static void erase(struct ledger *ledger, void **tree, struct range *range)
{
    tdelete(range, tree, compare);
    if (tree == &ledger->ranges)
        forget_recent(ledger, range);
    free(range);
}

/* Mapped memory is booked under its handle, and has addresses only once it has been placed. */
static bool covers_addresses(const struct address *address, const struct rec_block *block)
{
    uint32_t space = address->key.space;
    if (block->address + block->size <= block->address)
        return false;
    if (space == RESOURCE_MAPPED)
        return block->address && block->address != address->key.address;
    return space == RESOURCE_DEVICE || space == RESOURCE_REGISTERED || space > RESOURCE_COUNT;
}

SELDOM void range_add(struct ledger *ledger, const struct address *address)
{
    const struct rec_block *block = block_at(ledger, address->slot);
    const struct rec_account *account = account_at(ledger, block->account);
    void **tree = tree_of(ledger, address);
    if (!covers_addresses(address, block))
        return;
    struct range *range = malloc(sizeof *range);
    if (range)
        *range = (struct range){.start = block->address,
                                .end = block->address + block->size,
                                .context = block->context,
                                .slot = address->slot,
                                /* Until the index is built, only the first pool claims any. */
                                .claimed_by = !ledger->has_ranges && account->segment_of,
                                .device = (int16_t)account->device,
                                .is_host = resource_classes[account->resource] == CLASS_HOST};
    struct range **node = NULL;
    while (range && (node = (struct range **)tsearch(range, tree, compare)) && *node != range)
        erase(ledger, tree, *node); /* It overlaps, and so has gone unseen. */
    if (!node) {
        free(range);
        record_loss(ledger);
    }
}

SELDOM void range_remove(struct ledger *ledger, const struct address *address)
{
    void **tree = tree_of(ledger, address);
    struct range *range = find(tree, block_at(ledger, address->slot)->address, 1);
    if (range && range->slot == address->slot)
        erase(ledger, tree, range);
}

/* Where blocks overlap, the older one has gone unseen. */
static bool is_covered_by_newer(struct ledger *ledger, const struct address *address)
{
    const struct rec_block *block = block_at(ledger, address->slot);
    const struct range *other = find(tree_of(ledger, address), block->address, block->size);
    return other && block_at(ledger, other->slot)->serial > block->serial;
}

/* Indexes the blocks of a pool, or with no pool those of CUDA. */
static void build(struct ledger *ledger, const struct pool *pool)
{
    const struct addresses *table = &ledger->addresses;
    for (const struct address *entry = table->entries; entry < table->entries + table->capacity;
         entry++)
        if (entry->slot && pool_of(ledger, entry) == pool && !is_covered_by_newer(ledger, entry))
            range_add(ledger, entry);
}

SELDOM struct range *range_overlapping(struct ledger *ledger, uint64_t address, uint64_t size)
{
    if (!ledger->has_ranges)
        build(ledger, NULL);
    ledger->has_ranges = true;
    return find(&ledger->ranges, address, size);
}

struct range *range_around(struct ledger *ledger, uint64_t address)
{
    struct range *newer = recent_at(ledger, 0, address >> RANGE_PAGE_BITS);
    struct range *older = recent_at(ledger, 1, address >> RANGE_PAGE_BITS);
    if (USUALLY(is_inside(newer, address)))
        return newer;
    if (is_inside(older, address))
        return older;
    const struct range *range = range_overlapping(ledger, address, 1);
    *older = *newer;
    *newer = range ? *range : (struct range){0};
    return newer;
}

const struct range *range_in_pool(struct ledger *ledger, struct pool *pool, uint64_t address)
{
    if (!pool->has_ranges)
        build(ledger, pool);
    pool->has_ranges = true;
    return find(&pool->ranges, address, 1);
}

bool ledger_has_block_in(struct ledger *ledger, uint64_t address, uint64_t size)
{
    if (!ledger_enter(ledger))
        return false;
    bool found = range_overlapping(ledger, address, size) != NULL;
    ledger_leave(ledger);
    return found;
}

void ranges_clear(struct ledger *ledger)
{
    tdestroy(ledger->ranges, free);
    EACH (pool, ledger->pools)
        tdestroy(pool->ranges, free);
}
