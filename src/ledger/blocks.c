/* What is live at each address, and what was there before. */
#include "ledger/internal.h"

#include <stdlib.h>
#include <utlist.h>

/* Histories are kept by address and not by free, so a hot loop does not push the others out. */
enum {
    MOST_HISTORIES = 32768
};

static struct address_key key_of(struct block_key key)
{
    const uint32_t unified = 1 << RESOURCE_MANAGED | 1 << RESOURCE_PINNED | 1 << RESOURCE_EXTERNAL;
    uint32_t space = USUALLY(key.pool)             ? RESOURCE_COUNT + key.pool
                     : unified >> key.resource & 1 ? RESOURCE_DEVICE
                                                   : key.resource;
    return (struct address_key){key.address, space};
}

struct address *address_find(const struct ledger *ledger, struct block_key key)
{
    return addresses_find(&ledger->addresses, key_of(key));
}

static void drop_if_unused(struct ledger *ledger, struct address *address)
{
    if (USUALLY(!address->slot && !address->history))
        addresses_remove(&ledger->addresses, address);
}

static void count_in_pool(struct ledger *ledger, const struct address *address, uint64_t change)
{
    struct pool *pool = pool_of(ledger, address);
    if (USUALLY(pool))
        pool->live_blocks += change;
}

static bool has_range(const struct ledger *ledger, const struct address *address)
{
    const struct pool *pool = pool_of(ledger, address);
    return USUALLY(pool) ? pool->has_ranges : ledger->has_ranges;
}

static bool occupy(struct ledger *ledger, struct address *address, struct rec_account *account,
                   const struct rec_block *block, enum booking booking)
{
    uint32_t slot = ledger->vacant_slot;
    if (RARELY(!slot) && !(slot = writer_add(ledger->writer, TABLE_BLOCKS, 1)))
        return false;
    struct rec_block *record = block_at(ledger, slot);
    ledger->vacant_slot = record->thread;
    __builtin_prefetch(block_at(ledger, ledger->vacant_slot), 1);
    record_begin(&record->sequence);
    struct rec_block whole = *block;
    whole.sequence = record->sequence;
    *record = whole;
    record_end(&record->sequence);
    address->slot = slot;
    count_in_pool(ledger, address, 1);
    if (has_range(ledger, address))
        range_add(ledger, address);
    account_book(ledger, account, block, booking);
    moments_after_alloc(ledger, account, block);
    return true;
}

static void vacate(struct ledger *ledger, struct address *address, struct rec_block *record)
{
    if (has_range(ledger, address))
        range_remove(ledger, address);
    count_in_pool(ledger, address, UINT64_MAX);
    record_begin(&record->sequence);
    record->account = 0;
    record->thread = ledger->vacant_slot;
    record_end(&record->sequence);
    ledger->vacant_slot = address->slot;
    address->slot = 0;
}

SELDOM static void expire_oldest(struct ledger *ledger)
{
    struct history *history = ledger->histories;
    struct address *owner = addresses_find(&ledger->addresses, history->owner);
    DL_DELETE(ledger->histories, history);
    owner->history = NULL;
    drop_if_unused(ledger, owner);
    free(history);
    ledger->history_count--;
    ledger->history_expired = true;
}

static struct history *history_for(struct ledger *ledger, struct address *address)
{
    struct history *history = address->history;
    if (history && !history->next)
        return history;
    if (history) {
        DL_DELETE(ledger->histories, history);
    } else {
        if (!(history = calloc(1, sizeof *history)))
            return NULL;
        history->owner = address->key;
        address->history = history;
        ledger->history_count++;
    }
    DL_APPEND(ledger->histories, history);
    return history;
}

static void remember(struct ledger *ledger, struct address *address, const struct rec_block *block,
                     const struct call_facts *call, enum cause cause, bool is_loss)
{
    struct history *history = history_for(ledger, address);
    if (!history) {
        record_loss(ledger);
        return;
    }
    history->earlier = history->last;
    history->last.block = *block;
    history->last.end = *call;
    history->last.cause = cause;
    history->last.claimed = !is_loss;
    history->rival.name = NULL;
}

void block_retire(struct ledger *ledger, struct address *address, const struct call_facts *call,
                  enum cause cause)
{
    struct rec_block *block = block_at(ledger, address->slot);
    struct rec_account *account = account_at(ledger, block->account);
    /* An excused block has its finding already. */
    bool is_loss = cause != CAUSE_NONE && !(block->flags & BLOCK_EXCUSED);
    /* A framework's frees are never judged. */
    const struct pool *pool = pool_of(ledger, address);
    bool needs_history = RARELY(!pool || !pool->is_framework) || cause != CAUSE_NONE;
    bool adds_history = needs_history && !address->history;
    if (RARELY(needs_history))
        remember(ledger, address, block, call, cause, is_loss);
    moments_before_free(ledger, account, address->slot, call->thread);
    account_book(ledger, account, block, is_loss ? BOOK_LOSS : BOOK_FREE);
    vacate(ledger, address, block);
    drop_if_unused(ledger, address);
    /* A teardown may keep far more, since the program may yet free every block that it lost. */
    if (adds_history && ledger->history_count > (size_t)MOST_HISTORIES * (cause ? 32 : 1))
        expire_oldest(ledger);
}

bool block_restore(struct ledger *ledger, struct address *address)
{
    struct history *history = address->history;
    const struct rec_block *block = &history->last.block;
    if (!occupy(ledger, address, account_at(ledger, block->account), block, BOOK_UNDO_FREE))
        return record_loss(ledger);
    history->last = history->earlier;
    history->earlier = (struct past){0};
    return true;
}

void block_flag(struct ledger *ledger, uint32_t slot, uint32_t flags)
{
    struct rec_block *block = block_at(ledger, slot);
    record_begin(&block->sequence);
    block->flags |= flags;
    record_end(&block->sequence);
}

/* The address is handed out again, so the block that was there has gone unseen. */
SELDOM static struct address *take_over(struct ledger *ledger, struct address *address,
                                        const struct call_facts *call)
{
    struct address_key key = address->key;
    const struct pool *pool = pool_of(ledger, address);
    if (pool && !pool->is_framework)
        record_note(ledger, NOTE_REMARK,
                    "a pool handed out a block again that was never given to "
                    "cumemtrace_pool_free; it counts as freed");
    block_retire(ledger, address, call, CAUSE_NONE);
    return addresses_get(&ledger->addresses, key);
}

static bool add_block(struct ledger *ledger, const struct call_facts *call,
                      const struct new_block *block)
{
    struct address *address = addresses_get(&ledger->addresses, key_of(block->key));
    if (address && address->slot)
        address = take_over(ledger, address, call);
    if (!address)
        return false;
    const struct recent_account *account = account_for(ledger, call, block);
    struct rec_block record = {
        .account = account->index,
        .address = block->key.address,
        .size = block->size,
        .serial = ledger->totals->allocations + 1,
        .time = call->time,
        .mark = ledger->totals->marks,
        .context = block->context,
        .thread = call->thread,
    };
    /* A graph's block is booked at a launch, which may lie outside the scope that made its node. */
    if (record.account && (block->flags & (ACCOUNT_KEPT | ACCOUNT_GRAPH)) == ACCOUNT_KEPT)
        scope_note_use(ledger, call->thread, record.account);
    if (USUALLY(record.account && occupy(ledger, address, account->record, &record, BOOK_ALLOC)))
        return true;
    drop_if_unused(ledger, address);
    return false;
}

EVERY_CALL void ledger_expect(const struct ledger *ledger, struct block_key key)
{
    addresses_expect(&ledger->addresses, key_of(key));
}

EVERY_CALL void ledger_alloc(struct ledger *ledger, const struct call_facts *call,
                             const struct new_block *block)
{
    if (!ledger_enter(ledger))
        return;
    struct new_block located;
    if (USUALLY(block->key.pool)) {
        located = *block;
        pool_locate(ledger, &located);
        block = &located;
    }
    if (!add_block(ledger, call, block))
        record_loss(ledger);
    ledger_leave(ledger);
}

bool ledger_find(struct ledger *ledger, struct block_key key, struct rec_block *block,
                 struct rec_account *account)
{
    if (!ledger_enter(ledger))
        return false;
    const struct address *address = address_find(ledger, key);
    uint32_t slot = address ? address->slot : 0;
    if (slot && block)
        *block = *block_at(ledger, slot);
    if (slot && account)
        *account = *account_at(ledger, block_at(ledger, slot)->account);
    ledger_leave(ledger);
    return slot != 0;
}

void ledger_note_mapping(struct ledger *ledger, struct block_key key, uint64_t start)
{
    if (!ledger_enter(ledger))
        return;
    const struct address *address = address_find(ledger, key);
    if (address && address->slot) {
        struct rec_block *block = block_at(ledger, address->slot);
        range_remove(ledger, address);
        record_begin(&block->sequence);
        block->address = start;
        record_end(&block->sequence);
        if (ledger->has_ranges)
            range_add(ledger, address);
    }
    ledger_leave(ledger);
}

void blocks_clear(struct ledger *ledger)
{
    struct history *history, *next;
    DL_FOREACH_SAFE (ledger->histories, history, next)
        free(history);
    addresses_close(&ledger->addresses);
}
