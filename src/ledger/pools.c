/* Pools: their names, their records per device, and the segments that their blocks lie in. */
#include "ledger/books.h"
#include "recording/gaps.h"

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
    if (!books_enter(ledger))
        return 0;
    uint32_t text = name_text(ledger, name);
    uint32_t pool = name_find(ledger, NAMES_POOLS, &text, sizeof text);
    if (!pool)
        pool = name_add(ledger, NAMES_POOLS, &text, sizeof text,
                        append_pool(ledger, (struct pool){text, is_framework, 0}));
    books_leave(ledger);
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

SELDOM static bool claim_account(struct ledger *ledger, uint32_t slot, uint32_t pool, int device)
{
    struct rec_account *account = account_at(ledger, block_at(ledger, slot)->account);
    if (!account->segment_of) {
        uint32_t record = pool_record(ledger, pool, device);
        record_begin(&account->sequence);
        account->segment_of = record;
        record_end(&account->sequence);
    }
    return account->segment_of != 0;
}

static void claim_segment(struct ledger *ledger, struct new_block *block, uint64_t address)
{
    struct span *segment = span_around(ledger, address);
    if (!segment->slot)
        return;
    block->context = segment->context;
    if (block->device == NO_DEVICE)
        block->device = segment->device;
    if (!segment->is_claimed)
        segment->is_claimed = claim_account(ledger, segment->slot, block->key.pool, block->device);
}

/* In mapped memory a block may begin in an old segment and end in those mapped for it. */
void pool_locate(struct ledger *ledger, struct new_block *block)
{
    claim_segment(ledger, block, block->key.address);
    if (!block->context && block->size)
        claim_segment(ledger, block, block->key.address + block->size - 1);
}

SELDOM void pool_drop_inside(struct ledger *ledger, const struct rec_block *segment,
                             const struct call_facts *call)
{
    uint32_t record = account_at(ledger, segment->account)->segment_of;
    const struct rec_pool *pool = writer_at(ledger->writer, TABLE_POOLS, record);
    uint32_t slots = pool->is_framework ? writer_count(ledger->writer, TABLE_BLOCKS) : 0;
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

struct rec_pool_state pool_state(struct ledger *ledger, uint32_t record)
{
    /* Segments fill the array from its start, and blocks from its end. */
    size_t slots = writer_count(ledger->writer, TABLE_BLOCKS), segments = 0, blocks = 0;
    struct extent *extents = calloc(slots + 1, sizeof *extents);
    if (!extents) {
        books_lose(ledger);
        return (struct rec_pool_state){0};
    }
    bool joined = false;
    for (uint32_t slot = 1; slot < slots; slot++) {
        const struct rec_block *block = block_at(ledger, slot);
        const struct rec_account *account =
            block->account ? account_at(ledger, block->account) : NULL;
        if (account && account->segment_of == record) {
            extents[segments++] = (struct extent){block->address, block->size};
            joined |= account->resource == RESOURCE_MAPPED;
        } else if (account && account->pool == record) {
            extents[slots - ++blocks] = (struct extent){block->address, block->size};
        }
    }
    struct rec_pool_state state =
        pool_measure(extents, segments, extents + slots - blocks, blocks, joined);

    free(extents);
    return state;
}
