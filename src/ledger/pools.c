/* Pools: their names, their records per device, and the segments that their blocks lie in. */
#include "ledger/internal.h"

#include <stdlib.h>

static uint32_t append_pool(struct ledger *ledger, struct pool pool)
{
    struct pool *pools = reallocarray(ledger->pools.items, ledger->pools.count + 1, sizeof pool);
    if (!pools)
        return 0;
    ledger->pools.items = pools;
    pools[ledger->pools.count++] = pool;
    return (uint32_t)ledger->pools.count;
}

uint32_t ledger_pool(struct ledger *ledger, const char *name, bool is_framework)
{
    if (!ledger_enter(ledger))
        return 0;
    uint32_t text = name_text(ledger, name);
    uint32_t pool = name_find(ledger, NAMES_POOLS, &text, sizeof text);
    if (!pool)
        pool = name_add(
            ledger, NAMES_POOLS, &text, sizeof text,
            append_pool(ledger, (struct pool){.name = text, .is_framework = is_framework}));
    ledger_leave(ledger);
    return pool;
}

uint32_t pool_record(struct ledger *ledger, uint32_t pool, int device)
{
    const struct pool *named = &ledger->pools.items[pool - 1];
    uint32_t key[] = {pool, (uint32_t)device};
    struct rec_pool fresh = {
        .name = named->name, .device = device, .is_framework = named->is_framework};
    return name_record(ledger, NAMES_POOL_RECORDS, key, sizeof key, TABLE_POOLS, &fresh);
}

void ledger_pool_limit(struct ledger *ledger, struct block_key key, uint64_t bytes)
{
    if (!ledger_enter(ledger))
        return;
    const struct address *address = key.pool ? address_find(ledger, key) : NULL;
    uint32_t slot = address ? address->slot : 0;
    uint32_t record = slot ? account_at(ledger, block_at(ledger, slot)->account)->pool : 0;
    if (record) {
        struct rec_pool *pool = writer_at(ledger->writer, TABLE_POOLS, record);
        /* Older blocks that came with another limit are another allocator's. */
        bool is_shared = pool->live.count > 1 && pool->limit && pool->limit != bytes;
        record_begin(&pool->sequence);
        pool->limit = is_shared ? UINT64_MAX : bytes;
        record_end(&pool->sequence);
    }
    ledger_leave(ledger);
}

struct address *address_of_block(const struct ledger *ledger, uint32_t slot)
{
    const struct rec_block *block = block_at(ledger, slot);
    const struct rec_account *account = account_at(ledger, block->account);
    struct block_key key = {block->address, account->resource, 0};
    if (account->pool) {
        const struct rec_pool *pool = writer_at(ledger->writer, TABLE_POOLS, account->pool);
        key.pool = name_find(ledger, NAMES_POOLS, &pool->name, sizeof pool->name);
    }
    struct address *address = address_find(ledger, key);
    return address && address->slot == slot ? address : NULL;
}

/* Marks the block in this slot, and all that its stack allocates, as segments of the new block's
 * pool. */
static void claim_account(struct ledger *ledger, uint32_t slot, const struct new_block *block)
{
    struct rec_account *account = account_at(ledger, block_at(ledger, slot)->account);
    if (account->segment_of)
        return;
    uint32_t record = pool_record(ledger, block->key.pool, block->device);
    record_begin(&account->sequence);
    account->segment_of = record;
    record_end(&account->sequence);
}

/* The slot of the innermost block of another pool that the new block lies in, or 0. Of two blocks
 * with one address, the inner one is the younger. */
static uint32_t outer_pool_block(struct ledger *ledger, const struct new_block *block)
{
    uint32_t slot = 0;
    EACH (pool, ledger->pools) {
        if (pool == &ledger->pools.items[block->key.pool - 1] || !pool->live_blocks)
            continue;
        const struct range *outer = range_in_pool(ledger, pool, block->key.address);
        if (outer && block->key.address + block->size <= outer->end &&
            (!slot || block_at(ledger, outer->slot)->serial > block_at(ledger, slot)->serial))
            slot = outer->slot;
    }
    return slot;
}

/* The first pool to hand out a part of a segment owns it. A second pool has either been cut from a
 * block of the first, which then is its segment, or shares the segment with it. */
SELDOM static void claim_or_nest(struct ledger *ledger, struct new_block *block,
                                 struct range *cached)
{
    struct range *segment = range_overlapping(ledger, cached->start, 1);
    if (!segment->claimed_by) {
        segment->claimed_by = block->key.pool;
        claim_account(ledger, segment->slot, block);
    }
    cached->claimed_by = segment->claimed_by;
    uint32_t outer = segment->claimed_by == block->key.pool ? 0 : outer_pool_block(ledger, block);
    if (outer) {
        claim_account(ledger, outer, block);
        block->flags |= ACCOUNT_NESTED;
    }
}

static void claim_segment(struct ledger *ledger, struct new_block *block, uint64_t address)
{
    struct range *segment = range_around(ledger, address);
    if (RARELY(!segment->slot))
        return;
    block->context = segment->context;
    block->key.resource = segment->is_host ? RESOURCE_HOST_POOL_BLOCK : RESOURCE_POOL_BLOCK;
    if (RARELY(segment->is_host))
        block->device = NO_DEVICE;
    else if (block->device == NO_DEVICE)
        block->device = segment->device;
    if (segment->claimed_by != block->key.pool)
        claim_or_nest(ledger, block, segment);
}

/* A pool whose every block is a segment, as Numba's is, needs no index of the ranges as long as it
 * is the only pool. */
__attribute__((noinline)) static bool claim_whole_segment(struct ledger *ledger,
                                                          struct new_block *block)
{
    ledger->pools.items[block->key.pool - 1].fills_segments = true;
    const struct address *address =
        address_find(ledger, (struct block_key){block->key.address, RESOURCE_DEVICE, 0});
    if (!address || !address->slot || ledger->has_ranges || ledger->pools.count > 1)
        return false;
    const struct rec_block *segment = block_at(ledger, address->slot);
    const struct rec_account *account = account_at(ledger, segment->account);
    if (account->resource != RESOURCE_DEVICE)
        return false;
    block->context = segment->context;
    block->key.resource = RESOURCE_POOL_BLOCK;
    block->device = account->device;
    claim_account(ledger, address->slot, block);
    return true;
}

/* In mapped memory a block may begin in an old segment and end in those mapped for it. */
void pool_locate(struct ledger *ledger, struct new_block *block)
{
    if (RARELY(block->fills_segment) && claim_whole_segment(ledger, block))
        return;
    claim_segment(ledger, block, block->key.address);
    if (RARELY(!block->context) && block->size)
        claim_segment(ledger, block, block->key.address + block->size - 1);
}

SELDOM void pool_drop_inside(struct ledger *ledger, const struct rec_block *segment,
                             const struct call_facts *call)
{
    uint32_t record = account_at(ledger, segment->account)->segment_of;
    const struct rec_pool *pool = writer_at(ledger->writer, TABLE_POOLS, record);
    if (!pool->is_framework || !pool->live.count)
        return;
    uint32_t number = name_find(ledger, NAMES_POOLS, &pool->name, sizeof pool->name);
    /* Numba frees a segment for each array, which must not cost a search through all the others. */
    if (ledger->pools.items[number - 1].fills_segments) {
        struct address *whole =
            address_find(ledger, (struct block_key){segment->address, RESOURCE_POOL_BLOCK, number});
        if (whole && whole->slot)
            block_retire(ledger, whole, call, CAUSE_NONE);
        return;
    }
    uint32_t slots = writer_count(ledger->writer, TABLE_BLOCKS);
    for (uint32_t slot = 1; slot < slots && pool->live.count; slot++) {
        const struct rec_block *block = block_at(ledger, slot);
        if (!block->account || block->address - segment->address >= segment->size ||
            account_at(ledger, block->account)->pool != record)
            continue;
        struct address *address = address_of_block(ledger, slot);
        if (address)
            block_retire(ledger, address, call, CAUSE_NONE);
    }
}
